/*
 * An idle child in dwell's process group. A signal does not say whether it was sent to dwell or to
 * the whole group, and so whether the command has had it too; but this child can be asked.
 */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct group_signals {
	pid_t pid;
	int socket;
};

MUST_CHECK struct error *group_signals_init(struct group_signals *group);
/* Accepts one that is all zeros. */
void group_signals_deinit(struct group_signals *group);

/* Whether the group was sent the signal since it was last asked about. */
bool group_signals_saw(const struct group_signals *group, int signal);
