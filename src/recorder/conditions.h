/* Gathers the conditions of a run, and writes them. docs/conditions.md lists them. */
#pragma once
#include "recorder/environment.h"
#include "recorder/options.h"
#include "recorder/threads.h"
#include "target/cgroup_facts.h"
#include "target/load.h"

/* It keeps text and no dictionary numbers, so compaction is nothing to it. */
struct conditions {
	const struct recorder_options *options;
	struct threads *threads;
	struct environment_policy policy;
	pid_t pid; /* the process that is described, or 0 */
	unsigned execs;

	struct facts facts;
	struct facts variables; /* apart, so that an exec can replace them all */
	struct throttling throttling;
	struct session_watch session;
	struct machine_times start;
	uint64_t own_start_ns, worker_ns; /* CPU time */
	size_t modules_seen;
	char *executable;
};

/* A command must still be held before its exec. Borrows its arguments, and must not move. */
void conditions_init(struct conditions *conditions, const struct recorder_options *options,
		     struct threads *threads, const struct chunk *chunk);
/* Accepts one that is all zeros. */
void conditions_deinit(struct conditions *conditions);

/* A wrapper such as nice, taskset or env changes the conditions, and then runs the program. */
void conditions_exec_ended(struct conditions *conditions, pid_t pid);
/* Call it often. */
void conditions_look(struct conditions *conditions, uint64_t now_ns);
/* Just after the threads' totals have been brought up to now. */
void conditions_measure(struct conditions *conditions);

enum condition_choice {
	CONDITIONS_CHANGED,
	CONDITIONS_FINAL, /* the exact amounts too */
	CONDITIONS_ALL,
};

void conditions_write(struct conditions *conditions, enum condition_choice choice);
