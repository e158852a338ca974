/* One worker process, from its start to its end, as the symbolizer sees it. */
#pragma once
#include <sys/types.h>

#include "base/error.h"
#include "symbols/channel.h"

struct worker_link {
	pid_t pid;	     /* 0 when there is none */
	unsigned generation; /* counts the workers, from 1 */
	struct channel requests, debug_files;
	int activity_fd;
	uint32_t *symbols; /* the sink's number for each of the worker's */
};

/* `link` is zeroed or stopped. */
MUST_CHECK struct error *worker_link_start(struct worker_link *link, const char *program);
/* Ends the worker, if any. Returns the id of the module that it claimed to be reading, or 0. */
uint64_t worker_link_stop(struct worker_link *link);
