/* What a sweep is to do, with every {NAME} filled in. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "experiment/parameters.h"

#define MOST_GENERATORS 100000

enum hook {
	HOOK_SETUP,
	HOOK_PREPARE,
	HOOK_READY,
	HOOK_LOAD,
	HOOK_CLEANUP,
	HOOK_COUNT,
};

enum load_session {
	SESSION_SAME,  /* the target's */
	SESSION_NEW,   /* one for each generator */
	SESSION_OTHER, /* one for them all, as in another window */
	SESSION_COUNT,
};

/* It owns its text. */
struct cell {
	char *name;		 /* of its folder, or "" */
	char **record_words;	 /* stb_ds array: options of `dwell record`, "--" and the command */
	char *hooks[HOOK_COUNT]; /* for /bin/sh, or NULL */
	char *input;		 /* "null", "terminal" or a path */
	unsigned runs, warmups, generators;
	enum load_session load_session;
	uint64_t timeout_ns; /* 0 for no limit */
	uint64_t ready_timeout_ns, grace_ns;
};

struct plan {
	const char *folder;
	char *const *command; /* as typed, up to a NULL; or NULL */
	struct parameter *parameters;
	struct cell *cells; /* stb_ds array */
	uint32_t seed;
	bool has_duration; /* the recorder may end the recording by itself */
	bool until_load_exits, ignores_failure, shows_output;
};

void plan_deinit(struct plan *plan);

/* The path of a file in the sweep's folder, or of the folder of `cell`. Either may be "". */
char *plan_path(const struct plan *plan, const char *cell, const char *file);

/* Whether one --setup and --cleanup serve both. */
bool cells_share_setup(const struct cell *one, const struct cell *other);

/*
 * The indexes of the cells in the order of their runs, as an stb_ds array. Each round has one run
 * of every cell, shuffled, and within it the cells that share a setup are together.
 */
size_t *plan_schedule(const struct plan *plan);
