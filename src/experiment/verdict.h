/* Whether a run counts, from what its keeper saw and what its recording holds. */
#pragma once
#include <jansson.h>

#include "experiment/trial.h"

/* Sets the run's `failed`, `warnings` and figures. The logs may be missing. */
void judge_run(const struct trial *trial, const char *target_log, const char *hooks_log,
	       json_t *run);

/* What the user should hear of it, or NULL. The caller frees it. */
char *describe_stragglers(struct ending ending, uint64_t grace_ns);
