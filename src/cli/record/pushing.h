/*
 * The process behind `record --push`. It reads the growing file as any reader does, so that nothing
 * which the server does can hold up the recorder.
 */
#pragma once
#include <sys/types.h>

#include "cli/record/record_options.h"

/* All zeros is none. */
struct pushing {
	pid_t pid;
	int socket;
};

/* Call it before there are threads. */
MUST_CHECK struct error *pushing_init(struct pushing *pushing,
				      const struct record_options *options);
/* The file is in place. */
void pushing_begin(const struct pushing *pushing);
/* The file has ended. Returns once the rest is sent, or in the spool. */
void pushing_finish(struct pushing *pushing);
