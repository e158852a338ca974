/* The signals that end a recording, and what the command should see of them. */
#pragma once
#include <signal.h>

#include "target/command.h"
#include "target/group_signals.h"

/* What `dwell stop` sends. It ends the recording as -d does, and the command never hears of it. */
#define STOP_SIGNAL SIGUSR1

struct interruptions {
	int fd; /* readable when a signal has come, SIGCHLD included */
	const struct command *command;
	struct group_signals group;
	bool keyboard_is_ignored;
	bool must_stop; /* STOP_SIGNAL has come */
	int last;	/* the latest signal that asks dwell to end, or 0 */
};

bool signal_is_ignored(int signal);

/* `command` may be NULL. Deinit even after a failure. */
MUST_CHECK struct error *interruptions_init(struct interruptions *interruptions,
					    const struct command *command);
void interruptions_deinit(struct interruptions *interruptions);

/* Once it has exited. */
void interruptions_forget_command(struct interruptions *interruptions);

/* The next signal that calls for something, or 0. `from_keyboard` may be NULL. */
int interruptions_next(struct interruptions *interruptions, bool *from_keyboard);
/* Takes the signals that have come, and sees to it that the command gets each Ctrl-C once. */
void interruptions_take(struct interruptions *interruptions);
/* Whether dwell itself was told to go, and should not wait for the command. */
bool interruptions_demand_exit(const struct interruptions *interruptions);
