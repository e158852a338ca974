/* One run, as its keeper conducts it: --prepare, the recorder, --ready, the load, and the end. */
#pragma once
#include "experiment/keeper.h"
#include "experiment/plan.h"

/* In shared memory. */
struct outcome {
	char failure[512];   /* what the keeper saw go wrong, or "" */
	bool is_hooks_fault; /* so that their log says more of it than the target's */
	bool is_interrupted; /* it did not run to its end */
	int recorder_status; /* if it exited unasked */
	uint64_t load_ns;    /* when the load started, or 0 */
	uint64_t stop_ns;    /* when the keeper began to end things */
	struct ending ending;
	struct child generators[];
};

struct trial {
	const struct plan *plan;
	const struct cell *cell;
	const char *recording_path;
	struct streams target_streams, hook_streams, load_streams; /* the first has no `in` */
	struct outcome *outcome;
};

/* A keeper's work, for a struct trial. */
void conduct_trial(struct keeping *keeping, void *trial);
