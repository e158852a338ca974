/* The command line of `dwell record`. */
#pragma once
#include "cli/fleet/push_options.h"
#include "cli/record/stack_options.h"
#include "recorder/recorder.h"

struct record_options {
	const char *output_path;
	uint64_t duration_ns; /* 0 for no limit */
	char **command;	      /* or NULL */
	char **attach;	      /* stb_ds array of pids and names, as typed */
	const char *cgroup, *container;
	const char *user;
	bool all, quiet, follow, detach, pushes;
	uint64_t push_interval_ns;
	struct push_options push;
	struct stack_options stacks;
	struct counter_plan counters;
	struct recorder_options recorder; /* without the target, title and file */
};

/* For `dwell sweep`, which passes these options on. */
extern const struct argp record_argp;

/* Exits on wrong usage, and after --help. */
void parse_record_options(int argc, char **argv, struct record_options *options);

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
