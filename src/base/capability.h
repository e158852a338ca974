/* What a recording has. An engine declares it, and recordings store these values: only append. */
#pragma once

enum capability {
	HAS_SAMPLES =
		1, /* single ones, with their threads' totals; else it has sums from a server */
	HAS_EXACT_WAITS = 2, /* their lengths were measured, not polled */
	HAS_WAKERS = 4,	     /* every wake-up was seen */
	HAS_TIMELINE = 8,    /* turns */
	HAS_REQUESTS = 16,   /* requests and calls were looked for */
};
