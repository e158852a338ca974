/* Carries out a plan, in its folder, which must be there and empty. */
#pragma once
#include <jansson.h>

#include "experiment/plan.h"

struct sweep_status {
	const struct cell *cell;
	enum activity {
		ACTIVITY_SETUP,
		ACTIVITY_WARMUP,
		ACTIVITY_RUN,
		ACTIVITY_CLEANUP,
	} activity;
	unsigned number;    /* of the run or warm-up in its cell */
	size_t done, total; /* runs of the whole sweep, without warm-ups */
};

enum urgency {
	URGENCY_NONE,
	URGENCY_STOP,  /* drop the run in progress, and clean up */
	URGENCY_HURRY, /* kill what is left, and skip --cleanup */
};

struct sweep_watcher {
	void *context;
	int fd;
	/* Called a few times a second, and when `fd` is readable. */
	enum urgency (*look)(void *context, const struct sweep_status *status);
	/* After each run and warm-up, with the run as the results have it. */
	void (*ran)(void *context, const struct sweep_status *status, const json_t *run);
	void (*warn)(void *context, const char *warning);
};

/* The results, from results_create(), have every finished run even after a failure. */
MUST_CHECK struct error *sweep_run(const struct plan *plan, const struct sweep_watcher *watcher,
				   json_t *results);
