/* Keeps slow look-ups to a small share of the time, so that they cannot starve the polling. */
#pragma once
#include <stdbool.h>
#include <sys/param.h>
#include <time.h>

#include "base/clock.h"

#define ALLOWANCE_SHARE 20
#define ALLOWANCE_BURST_NS (50 * NS_PER_MS)

/* A zeroed one is full. */
struct allowance {
	uint64_t repaid_ns; /* when what has been spent will have been earned */
	uint64_t extra_ns;  /* a larger burst, for a caller that does not poll */
};

static inline bool allowance_remains(const struct allowance *allowance)
{
	return allowance->repaid_ns <
	       monotonic_ns() + ALLOWANCE_SHARE * (ALLOWANCE_BURST_NS + allowance->extra_ns);
}

static inline void allowance_spend(struct allowance *allowance, uint64_t spent_ns)
{
	allowance->repaid_ns =
		MAX(allowance->repaid_ns, monotonic_ns()) + ALLOWANCE_SHARE * spent_ns;
}

/* What is charged for work that never sleeps. Being preempted on a busy machine costs nothing. */
static inline uint64_t own_cpu_ns(void)
{
	struct timespec time = { 0 };
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}
