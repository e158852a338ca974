/*
 * A `dwell record` that writes to a private folder, for as long as this process lives.
 *
 * A keeper process stands between the two. When its socket closes, as it does on SIGKILL too, it
 * ends the recorder and removes the folder.
 */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct feed {
	char *folder, *path;
	pid_t keeper;
	int socket, messages;
	bool has_ended;
	int wait_status; /* the recorder's, if so; -1 if the keeper is gone too */
};

/* `options` is an stb_ds array of record's, without -o. */
MUST_CHECK struct error *feed_create(const char *const *options, struct feed **result);
/* Returns when the recorder and its files are gone. Accepts NULL. */
void feed_destroy(struct feed *feed);

/* Brings has_ended up to date, and returns it. */
bool feed_poll(struct feed *feed);
/* Why the recorder failed, in its own words if it had any; or NULL. */
MUST_CHECK struct error *feed_failure(const struct feed *feed);
