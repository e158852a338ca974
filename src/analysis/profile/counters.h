/* What there is to say of counters beyond their totals. */
#pragma once
#include "analysis/profile/profile.h"
#include "query/counts.h"

/* The stacks at which a sampled counter advanced. */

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

/* Ratios of counters: instructions per cycle, cache hit rates and branch misses. */

enum metric_form {
	METRIC_RATIO,	   /* part / whole */
	METRIC_RATE,	   /* the same, and it lies between 0 and 1 */
	METRIC_COMPLEMENT, /* 1 - that */
};

struct metric {
	char key[32],
		label[32]; /* with ":u" or ":k" if the metric is there for another domain too */
	enum metric_form form;
	enum count_domain domain;
	counter_id part, whole;
};

struct metric_value {
	double value;
	const char *reason; /* why there is no value; else NULL */
	bool is_estimated;  /* an input is scaled, short or estimated */
};

/* Those whose inputs were counted, in one domain. An stb_ds array for the caller to free. */
struct metric *find_metrics(const struct recording *recording);

struct metric_value metric_evaluate(const struct metric *metric, const struct counts *counts,
				    struct count_scope scope);

/* Counts over time, for tracks. Each function reads the recording once, if it has counters. */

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
