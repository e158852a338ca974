/* The time from a --setup to its --cleanup. What the first leaves running lives until the second.
 */
#pragma once
#include "experiment/keeper.h"
#include "experiment/plan.h"

/* In shared memory. */
struct stage {
	const struct cell *cell;
	struct streams streams;
	struct child setup, cleanup;
	struct ending ending;
};

/* A keeper's work, for a struct stage. It reports once --setup has exited. */
void conduct_stage(struct keeping *keeping, void *context);
