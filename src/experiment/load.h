/* The load generators of one run. They are forked beforehand, so that they all start at once. */
#pragma once
#include "experiment/keeper.h"
#include "experiment/plan.h"

struct load {
	struct child *generators; /* in shared memory */
	unsigned count;
	int gate[2];
};

/* Fill in `generators` first. They become the keeper's children, held before their exec. */
MUST_CHECK struct error *load_hold(struct load *load, struct keeping *keeping,
				   const struct cell *cell, struct streams streams);
void load_release(const struct load *load);
bool load_has_exited(const struct load *load);
