/* The signals that end a recording, and what the command should see of them. */
#pragma once
#include "target/command.h"
#include "target/witness.h"

struct interruptions {
	int fd; /* readable when a signal has come, SIGCHLD included */
	const struct command *command;
	struct witness witness;
	bool keyboard_is_ignored;
	int last; /* the latest signal that asks dwell to end, or 0 */
};

/* `command` may be NULL. Deinit even after a failure. */
MUST_CHECK struct error *interruptions_init(struct interruptions *interruptions,
					    const struct command *command);
void interruptions_deinit(struct interruptions *interruptions);

/* Takes the signals that have come, and sees to it that the command gets each Ctrl-C once. */
void interruptions_take(struct interruptions *interruptions);
/* Whether dwell itself was told to go, and should not wait for the command. */
bool interruptions_demand_exit(const struct interruptions *interruptions);
