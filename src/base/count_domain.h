/* Where a thread must be for an event to count. Recordings store these values: only append. */
#pragma once

enum count_domain {
	DOMAIN_ALL,
	DOMAIN_USER,
	DOMAIN_KERNEL,
	DOMAIN_COUNT,
};
