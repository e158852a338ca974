/* Finds cgroups of the version 2 hierarchy. The caller frees the folder that is found. */
#pragma once
#include <sys/types.h>

#include "base/error.h"

/* `path` is a folder of the hierarchy, or a path as /proc/PID/cgroup gives it. */
MUST_CHECK struct error *find_cgroup(const char *path, char **folder);

/* By the start of its id, or by the name that LXC or systemd-nspawn gives its cgroup. */
MUST_CHECK struct error *find_container(const char *container, char **folder);

/* An stb_ds array of the processes in it and in those below. */
pid_t *list_cgroup_processes(const char *folder);
