/* Turns the options of `record` into what the engine is to watch. */
#pragma once
#include "cli/record/record_options.h"

/* What the recorder's options point into. Start with zeros. */
struct record_target {
	pid_t *pids; /* stb_ds arrays */
	const char **title;
	char *cgroup_folder;
};

/* Completes options->recorder. `command` is the pid of the one that is held, if any. */
MUST_CHECK struct error *record_target_choose(struct record_target *target,
					      struct record_options *options, pid_t command);
void record_target_deinit(struct record_target *target);
