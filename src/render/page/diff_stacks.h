/* The stacks of all runs of a comparison, matched by name. web/diff/pairs.js reads them. */
#pragma once
#include "analysis/compare/comparison.h"
#include "render/page/bundle.h"

struct diff_stacks {
	const struct comparison *comparison;
	/* stb_ds maps, in the page's order */
	struct diff_text {
		char *key;
	} * texts;
	struct diff_call {
		struct diff_call_key {
			uint32_t caller, name, is_kernel;
		} key;
	} * calls;
	struct diff_share {
		struct diff_share_key {
			uint32_t side, state, kind, call, self_call, finding, blamed;
		} key;
		double value; /* nanoseconds in the mean run */
	} * shares;
};

/* Borrows the comparison. */
void diff_stacks_init(struct diff_stacks *stacks, const struct comparison *comparison);
void diff_stacks_deinit(struct diff_stacks *stacks);
/* Keeps nothing of the profile, which is that of the run. */
void diff_stacks_add(struct diff_stacks *stacks, enum side side, const struct run *run,
		     const struct profile *profile);
void bundle_diff_stacks(struct bundle *bundle, const struct diff_stacks *stacks);
