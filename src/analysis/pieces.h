/* A profile's shares, placed in time: for whatever draws or exports single samples. */
#pragma once
#include "analysis/profile.h"

enum piece_type {
	PIECE_EXACT,  /* a wait that was certain to be sampled */
	PIECE_DRAWN,  /* a tick or a short wait, which stands for others near it */
	PIECE_SPREAD, /* time with no sample of its own: somewhere in a sum, or the thread's life */
};

struct piece {
	const struct share *share; /* has the thread, state, kind, object and stacks */
	uint64_t start_ns, end_ns; /* within the window. A tick has no length */
	uint64_t length_ns;	   /* of a wait as a whole, even where the window cuts it */
	double ns, waits;	   /* what it adds to its share */
	struct waker waker;
	uint8_t type;	 /* enum piece_type */
	bool is_partial; /* see sample_is_partial() */
};

/*
 * The pieces of each share add up to it, so totals agree with the report. They are an stb_ds array
 * for the caller to free, even after a failure: by thread, and then by start.
 */
MUST_CHECK struct error *place_shares(const struct profile *profile, struct piece **pieces);
