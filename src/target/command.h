/* The command that dwell launches. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "target/account.h"

struct command {
	pid_t pid;
	const char *program; /* borrowed */
	int gate;	     /* the child waits on this until it may exec */
	bool has_exited;
	bool was_interrupted; /* it died of SIGINT */
	int exit_status;      /* as a shell gives it */
};

/*
 * Forks a child and holds it before its exec. Call this before changing signals or limits, so that
 * the command inherits what dwell was given. `account` may be NULL.
 */
MUST_CHECK struct error *command_init(struct command *command, char *const argv[],
				      const struct account *account);
/* A child that was never released exits. One that was is left alone. */
void command_deinit(struct command *command);

/* Returns once the exec is done. Only if the exec itself failed does the error have an errno. */
MUST_CHECK struct error *command_release(struct command *command);
/* Updates and returns has_exited. The zombie stays, so its pid cannot be reused. */
bool command_poll(struct command *command);
