/*
 * One debug file on its way from the servers in DEBUGINFOD_URLS. debuginfod-find fetches it, with
 * our own rights and environment, so it uses the cache that the user's debugger does.
 */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* Zeroed while there is none. */
struct download {
	pid_t pid;
	int output; /* readable when there is news */
	char *path;
};

bool downloads_are_wanted(void);
/* Where the cache would hold the file, or NULL. The caller frees it. */
char *download_cache_path(const char *build_id);

MUST_CHECK struct error *download_start(struct download *download, const char *build_id);
/* Does not block. Once it has ended, `path` is the file's, or "". */
bool download_has_ended(struct download *download);
/* Ends it if it has not ended. */
void download_deinit(struct download *download);
