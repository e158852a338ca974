/* One worker process, from its start to its end, and what the symbolizer says to it. */
#pragma once
#include <sys/types.h>

#include "base/error.h"
#include "symbols/channel.h"
#include "symbols/symbol.h"
#include "symbols/tracker/backlog.h"
#include "symbols/tracker/debug_search.h"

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

/* Sends each stack after the snapshot and modules that it needs, until the socket is full. */
void send_requests(struct worker_link *link, struct spaces *spaces, struct backlog *backlog);

/*
 * Returns whether anything came, or the worker waits for us. The worker has parsed untrusted files,
 * so a reply is not trusted: one that makes no sense breaks the link's channel.
 */
bool receive_replies(struct worker_link *link, struct spaces *spaces, struct backlog *backlog,
		     struct debug_search *search, const struct symbolizer_sink *sink);
