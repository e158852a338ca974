/* Finds cgroups of the version 2 hierarchy. Their id is their folder's inode number. */
#pragma once
#include <stdint.h>

#include "base/error.h"

/* `path` is a folder of the hierarchy, or a path as /proc/PID/cgroup gives it. */
MUST_CHECK struct error *find_cgroup(const char *path, uint64_t *id);

/* By the start of its id, or by the name that LXC or systemd-nspawn gives its cgroup. */
MUST_CHECK struct error *find_container(const char *container, uint64_t *id);
