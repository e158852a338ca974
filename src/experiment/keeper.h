/*
 * A keeper is a fork of the sweep that starts processes, and sees them all ended. It is a
 * subreaper, so none escapes it, and leads a session, so that what ends the sweep does not end it.
 */
#pragma once
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Tells a keeper to wait for nothing more. */
#define HURRY_SIGNAL SIGUSR2

struct child {
	pid_t pid;
	int status;	  /* as a shell gives it */
	uint64_t exit_ns; /* 0 while it lives */
};

/* The keeper's own view. */
struct keeping {
	int line, signals;
	int terminal;	/* the master of a pseudo-terminal, whose output is dropped; or -1 */
	bool must_stop; /* the sweep has said so, or is gone */
	bool must_hurry, has_children;
	struct {
		pid_t key;
		struct child *value;
	} * watched;
};

/* The sweep's view. */
struct keeper {
	pid_t pid;
	int line; /* gives a byte for each keeping_report(), and ends when the keeper does */
};

typedef void keeper_work(struct keeping *keeping, void *context);
MUST_CHECK struct error *keeper_start(struct keeper *keeper, keeper_work *work, void *context);
void keeper_ask_to_stop(const struct keeper *keeper);
/* Once its line has ended. Fails unless it finished its work. */
MUST_CHECK struct error *keeper_reap(struct keeper *keeper);

/* Zeroed memory that a keeper shares with the sweep. */
MUST_CHECK struct error *shared_create(size_t size, void **result);
void shared_destroy(void *shared, size_t size);

void keeping_report(const struct keeping *keeping);
/* Fills in the child when it exits, so it must last until then or until the keeper ends. */
void keeping_watch(struct keeping *keeping, struct child *child);
/* Returns when something has happened, or at that time on CLOCK_MONOTONIC. */
void keeping_wait(struct keeping *keeping, uint64_t until_ns);

struct ending {
	unsigned killed;    /* for not heeding SIGTERM in time */
	unsigned survivors; /* of even SIGKILL, as another user's are */
};

/* Sends SIGTERM to every descendant but `spared`, and SIGKILL to all after the grace. */
struct ending keeping_end_all(struct keeping *keeping, pid_t spared, uint64_t grace_ns);

/* What a child starts with. -1 leaves it the sweep's own. */
struct streams {
	int in, out, err;
};

/* In a new child: it takes the streams and default signals, whatever the sweep was given. */
void child_settle(struct streams streams);
__attribute__((noreturn)) void child_run_script(const char *script);
/* Starts a hook in a session of its own. If it cannot, the child has exited with 126. */
void keeping_start_hook(struct keeping *keeping, const char *script, struct streams streams,
			struct child *child);
