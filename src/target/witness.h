/*
 * An idle child in dwell's process group. A signal does not say whether it was sent to dwell or to
 * the whole group, and so whether the command has had it too; but the witness can be asked.
 */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct witness {
	pid_t pid;
	int socket;
};

MUST_CHECK struct error *witness_init(struct witness *witness);
/* Accepts one that is all zeros. */
void witness_deinit(struct witness *witness);

/* Whether the group was sent the signal since it was last asked about. */
bool witness_saw(const struct witness *witness, int signal);
