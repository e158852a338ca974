/* Finds the processes that the user names. */
#pragma once
#include <sys/types.h>

#include "base/error.h"

/*
 * Appends to an stb_ds array the process with this pid or tid, or all that have this name. A name
 * is that of the process or of its program.
 */
MUST_CHECK struct error *find_processes(const char *pid_or_name, pid_t **pids);
