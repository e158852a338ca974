/* Who ended the waits of a row or, if those were for a CPU, who had it. */
#pragma once
#include "analysis/rows.h"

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
