/* The time that no exact wait accounts for, by the span that has it. */
#pragma once
#include "analysis/profile.h"

struct loose_span {
	thread_id thread;
	uint64_t start_ns, end_ns;    /* as recorded, even where the window cuts it */
	double state_ns[STATE_COUNT]; /* somewhere between the span's exact waits */
};

/*
 * Those of every thread that reach into the window and have any such time. They are an stb_ds array
 * for the caller to free, even after a failure: by thread, and then by start.
 */
MUST_CHECK struct error *find_loose_spans(const struct profile *profile, struct loose_span **spans);
