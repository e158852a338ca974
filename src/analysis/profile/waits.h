/* What there is to say of waits beyond their time. */
#pragma once
#include "analysis/profile/profile.h"
#include "analysis/profile/rows.h"

/* How long the single waits of a row were. */

struct length {
	double ns; /* 0 if unavailable */
	bool is_estimated;
	bool is_lower_bound; /* the wait reached past an end of the recording */
};

struct lengths {
	struct length median, p99, longest;
	double partial_waits; /* how many reached past an end of the recording */
};

/* Whether the engine measured single waits. One that polls knows them only roughly. */
bool lengths_are_measured(const struct profile *profile);

/*
 * The row needs its shares. A drawn wait counts as all that it stands for, and one that a range
 * cuts has its whole length. A percentile is the nearest rank, to 3%, and only if lengths are
 * measured.
 */
struct lengths row_lengths(const struct profile *profile, const struct row *row);

/* Who ended the waits of a row or, if those were for a CPU, who had it. */

/* What tells wakers of one type apart. */
enum waker_grain {
	WAKERS_BY_NAME,
	WAKERS_BY_SITE,	 /* the name, and the function that names the stack */
	WAKERS_BY_STACK, /* the thread or process, and every function of the stack */
};

struct waker_row {
	struct waker waker; /* the one with the most time; see struct waker_tally */
	bool is_one_thread;
	double ns, estimated_ns;
};

/*
 * An stb_ds array for the caller to free, longest first. The row needs its shares. Time whose waker
 * is unknown is left out.
 */
struct waker_row *row_wakers(const struct profile *profile, const struct row *row,
			     enum waker_grain grain);

/* The longest single waits. */

struct long_wait {
	struct sample sample;
	const struct share *share; /* that it is counted in */
};

struct longest {
	struct long_wait *waits; /* stb_ds array, longest first */
	bool omits_idle;	 /* there were idle waits, which are left out */
};

/* At most `count` of the blocked and runnable waits that the profile's filter selects. */
MUST_CHECK struct error *longest_init(struct longest *longest, const struct profile *profile,
				      size_t count);
/* Also after a failure. */
void longest_deinit(struct longest *longest);
