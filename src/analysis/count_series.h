/* Counts over time, for tracks. Each function reads the recording once, if it has counters. */
#pragma once
#include "analysis/profile.h"

enum series_grain {
	SERIES_OF_ALL,
	SERIES_BY_PROCESS,
	SERIES_BY_THREAD,
};

struct count_point {
	struct count_scope scope;
	counter_id counter;
	struct window stretch;
	struct amount amount;
};

/*
 * Cuts the profile's window into steps, of which the last may be shorter, and gives each its part
 * of the counts. The result is an stb_ds array for the caller to free, by scope, counter and time.
 * A step without a point gained 0. There are no points for a counter whose total is withheld.
 */
MUST_CHECK struct error *count_series(const struct profile *profile, enum series_grain grain,
				      uint64_t step_ns, struct count_point **result);

/*
 * The counts of the single turns on a CPU that reach into the window, uncut. The result is an
 * stb_ds array for the caller to free, by thread, time and counter.
 */
MUST_CHECK struct error *count_turns(const struct profile *profile, struct count_point **result);

/* Of such an array, the points of a thread whose middle lies in a stretch, such as a slice's. */
struct turn_counts {
	const struct count_point *points;
	size_t count;
};
struct turn_counts find_turn_counts(const struct count_point *turns, thread_id thread,
				    struct window stretch);
