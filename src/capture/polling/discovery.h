/* Finds the threads to poll: those that are there at the start, and each that is born later. */
#pragma once
#include "capture/polling/watch.h"

/* Start with zeros. */
struct discovery {
	pid_t last_pid; /* that the kernel had given out, at the last look */
	uint64_t looked_ns;
	pid_t *unborn; /* stb_ds array: given out, but not yet in /proc */
	struct {
		pid_t key;
	} * strangers; /* stb_ds map: processes that are not ours */
};

void discovery_deinit(struct discovery *discovery);

/* Fails for a process that the user named, and may not inspect. */
MUST_CHECK struct error *check_targets(const struct capture_options *options);

void discover_existing(struct discovery *discovery, struct watch *watch);
/* Cheap enough for each round: it looks only at pids that are new. */
void discover_newborn(struct discovery *discovery, struct watch *watch);
/* Finds what that can miss, and follows moves between cgroups. */
void discover_thoroughly(struct discovery *discovery, struct watch *watch);
