/* How long the waits of one situation were, and who ended them, in space that their number does not
 * set. */
#pragma once
#include "query/slices.h"

/* Lengths that are within about 3% of each other. */
struct length_bin {
	uint32_t place; /* grows with the length */
	double waits;
	double partial_waits; /* those that are known only to be at least so long */
	double mean_ns;
};

/* Under WAKER_THREAD and WAKER_HOLDER, no thread but a name stands for several of that name. */
struct waker_tally {
	struct waker waker;
	double ns, estimated_ns;
};

/* All zeros is an empty one. */
struct wait_log {
	struct length_bin *bins;    /* stb_ds array, shortest first */
	struct waker_tally *wakers; /* stb_ds array */
	uint64_t longest_ns;
	bool longest_is_exact, longest_is_partial;
};

/* Accepts NULL. */
void wait_log_destroy(struct wait_log *log);
/* The slice has a length_ns. */
void wait_log_add(struct wait_log *log, const struct dictionary *dictionary,
		  const struct slice *slice);

static inline bool waker_is_recorded(const struct waker *waker)
{
	return waker->type == WAKER_THREAD || waker->type == WAKER_HOLDER;
}

/* 0 for what is no thread. */
static inline string_id waker_name(const struct dictionary *dictionary, const struct waker *waker)
{
	return waker->thread ? dictionary->threads[waker->thread].name : waker->name;
}
