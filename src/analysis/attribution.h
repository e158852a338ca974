/* The stacks at which a sampled counter advanced. */
#pragma once
#include "analysis/profile.h"

struct attribution {
	counter_id counter;
	struct amount total; /* of the filter's threads and range, whatever the function */
	double stackless;    /* the events that no hit stands for */

	/*
	 * A profile for summing functions, rows and coverage, in which each running nanosecond is
	 * one event. It borrows all but its shares and threads.
	 */
	struct profile events;
};

/* The first counter that has stacks to show through the profile's filter; or -1. */
int64_t first_sampled_counter(const struct profile *profile);
/* Fails unless the name is that of such a counter. Letter case does not matter. */
MUST_CHECK struct error *find_sampled_counter(const struct profile *profile, const char *name,
					      counter_id *result);

/*
 * A thread's hits keep their weight, or shrink to its count if they exceed that. The rest of its
 * count is GAP_UNSAMPLED. Borrows the profile.
 */
void attribution_init(struct attribution *attribution, const struct profile *profile,
		      counter_id counter);
/* Accepts all zeros. */
void attribution_deinit(struct attribution *attribution);

static inline double times_events(const struct times *times)
{
	return times->state_ns[STATE_RUNNING];
}
