/*
 * A recording from start to end: the command that is held and released, the file, the recorder, and
 * what ends them. Call these in the order in which they stand.
 */
#pragma once
#include "recorder/recorder.h"
#include "target/interruptions.h"

struct life_plan {
	struct recorder_options *recorder; /* its file, account and own child are filled in here */
	pid_t *pids;			   /* the array that those options point to, or NULL */
	uint64_t duration_ns;		   /* 0 for no limit */
	bool goes_on_alone;		   /* once the command, if any, has returned */
};

/* What the caller is told meanwhile. */
struct life_watcher {
	void *context;
	void (*began)(void *context); /* the file is in place */
	void (*progressed)(void *context, const struct recorder_status *status);
	/* `living` is an stb_ds array, and NULL for a cgroup or the machine. */
	void (*went_on_alone)(void *context, const struct survivor *living);
};

struct life_cycle {
	struct life_plan plan;
	struct account account;
	struct command command;
	struct interruptions interruptions;
	struct output_file output;
	struct recorder *recorder;
	bool is_alone; /* the command has returned, if there was one, and the recording goes on */
	bool failed_to_start; /* the command did */
	int exec_errnum;      /* why, if it came as far as its exec */
};

/* It must not move after this. */
void life_cycle_init(struct life_cycle *life);
/* Forks the command, holds it, and takes over the signals. Either argument may be NULL. */
MUST_CHECK struct error *life_cycle_hold(struct life_cycle *life, char *const *command,
					 const char *user);
MUST_CHECK struct error *life_cycle_create_file(struct life_cycle *life, const char *path);
/* Does all that may be slow or refused. It may start threads. */
MUST_CHECK struct error *life_cycle_prepare(struct life_cycle *life, struct life_plan plan);
/* Releases the command, and returns when the file is complete. */
MUST_CHECK struct error *life_cycle_record(struct life_cycle *life,
					   const struct life_watcher *watcher);
/* Lets go of the file, so that it reads as ended. The recorder can still be asked what it saw. */
void life_cycle_close_file(struct life_cycle *life);
void life_cycle_unload(struct life_cycle *life);
/* Whether a command was started, and has not been left behind by going on alone. */
bool life_cycle_has_command(const struct life_cycle *life);
/* False if dwell was told to go before the command exited. */
bool life_cycle_await_command(struct life_cycle *life);
void life_cycle_deinit(struct life_cycle *life);
