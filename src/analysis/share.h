/* The unit that every table is summed from. */
#pragma once
#include "query/calls.h"
#include "analysis/ledger.h"

/* The time that one thread spent in one state at one stack. */
struct share {
	struct origin origin;
	enum gap gap; /* if it has no stack, why */
	double ns;
	double estimated_ns; /* the part of ns that does not come from exact waits */
	double waits, estimated_waits;

	/* NULL unless it has sampled waits of its own. The scales apply to what is in it. */
	const struct wait_log *log;
	double exact_scale, drawn_scale;

	/* In the profile's call tree: the whole stack, and the call whose self time this is. */
	call_id call, self_call;
};
