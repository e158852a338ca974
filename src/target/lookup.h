/* From what the user typed to what the kernel knows. */
#pragma once
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/*
 * Appends to an stb_ds array the process with this pid or tid, or all that have this name. A name
 * is that of the process or of its program.
 */
MUST_CHECK struct error *find_processes(const char *pid_or_name, pid_t **pids);

/* `path` is a folder of the cgroup v2 hierarchy, or a path as /proc/PID/cgroup gives it. */
MUST_CHECK struct error *find_cgroup(const char *path, uint64_t *id);
