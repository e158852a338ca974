/*
 * `record --detach` is two processes. The one that the caller started only waits to be told its
 * exit status. Its child records, in a session of its own.
 */
#pragma once
#include <stdbool.h>

#include "base/error.h"

struct detachment {
	int caller; /* a pipe to the one that waits; -1 if there is none, or no longer */
	bool is_released;
};

/* Returns only in the child. Call this before anything that a fork would not pass on. */
MUST_CHECK struct error *detachment_begin(struct detachment *detachment);
/* Once the command is forked: leaves the caller's session, and closes all but its stderr. */
void detachment_withdraw(const struct detachment *detachment);
/* Lets go of stderr too, and has the caller's process exit so. Does nothing a second time. */
void detachment_release(struct detachment *detachment, int status);
