/* How long the waits of one origin were, and who ended them, in space that their number does not
 * set. */
#pragma once
#include "recording/events.h"

/* Lengths that are within about 3% of each other. */
struct length_bin {
	uint32_t place; /* grows with the length */
	double exact_waits, drawn_waits;
	double partial_waits; /* of either sort: those that are known only to be at least so long */
	double mean_ns;
};

/* Under WAKER_THREAD and WAKER_HOLDER, no thread but a name stands for several of that name. */
struct waker_tally {
	struct waker waker;
	double exact_ns, drawn_ns;
};

/* All zeros is an empty one. */
struct wait_log {
	struct length_bin *bins;    /* stb_ds array, shortest first */
	struct waker_tally *wakers; /* stb_ds array */
	uint64_t longest_ns;
	bool longest_is_exact, longest_is_partial;
};

void wait_log_deinit(struct wait_log *log);

/* The sample has a duration, and stands for `waits` waits that took `ns` in all. */
void wait_log_add(struct wait_log *log, const struct dictionary *dictionary,
		  const struct sample *sample, bool is_exact, double waits, double ns);

uint32_t length_place(uint64_t length_ns);

/* Whether the wait reached past an end of the recording, so that its length is a lower bound. */
static inline bool sample_is_partial(const struct sample *sample)
{
	return sample->flags & (SAMPLE_OPEN | SAMPLE_BEGAN_EARLIER);
}

static inline bool waker_is_recorded(const struct waker *waker)
{
	return waker->type == WAKER_THREAD || waker->type == WAKER_HOLDER;
}

/* 0 for what is no thread. */
static inline string_id waker_name(const struct dictionary *dictionary, const struct waker *waker)
{
	return waker->thread ? dictionary->threads[waker->thread].name : waker->name;
}
