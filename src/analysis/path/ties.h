/* The moments at which one thread cannot get ahead of another. */
#pragma once
#include "analysis/path/path.h"
#include "analysis/path/savings.h"

struct tie {
	uint64_t time_ns;
	uint64_t since_ns; /* the start of a wait; else when the source had done its part */
	thread_id thread, source;
	/* At one time, they apply in this order. */
	enum __attribute__((packed)) tie_type {
		TIE_BIRTH,
		TIE_WAKE,
		TIE_HAND_OVER, /* a wake-up through a pipe, socket or queue, which may fill up */
		TIE_UNLOCK,
		TIE_OUTLIVE, /* the source had ended by then, with no wake-up to show for it */
		TIE_FEED,    /* the last work of a source that once fed the thread, and may still */
		TIE_DRAIN, /* the thread's end, after a source had fed it in a loop and finished */
		TIE_LOCK,
	} type;
};

/* An stb_ds array for the caller to free, in order of time. */
struct tie *list_ties(const struct path *path, const struct savings *savings);
