/* Acting on what the worker says. It has parsed untrusted files, so none of it is trusted. */
#pragma once
#include "symbols/symbol.h"
#include "symbols/tracker/backlog.h"
#include "symbols/tracker/debug_search.h"
#include "symbols/tracker/worker_link.h"

/* Returns whether anything came, or the worker waits for us. A reply that makes no sense breaks the
 * link's channel. */
bool receive_replies(struct worker_link *link, struct spaces *spaces, struct backlog *backlog,
		     struct debug_search *search, const struct symbolizer_sink *sink);
