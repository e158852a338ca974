/* Opening the files in which a runtime lists its generated code. Descriptors are -1 on failure. */
#pragma once
#include "symbols/symbolizer.h"
#include "symbols/tracker/modules.h"

/* Whom the process's files would belong to. If it has gone, we can only trust our own. */
uid_t owner_of_process(pid_t pid);

/* Anyone can write to /tmp, so it must be a plain file that the module's process wrote. */
int open_perf_map(const struct module *module);
