/* The processes below this one, which must be a subreaper if those that daemonize are to count. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

struct descendant {
	pid_t pid, parent;
	bool is_zombie;
};

/* An stb_ds array, with parents before their children. */
struct descendant *list_descendants(void);

/* Does nothing if the pid has gone to a stranger since. The caller must not reap meanwhile. */
void signal_descendant(const struct descendant *descendant, int signal);
