/* The stacks that await an answer, oldest first. They stay until then, in case of a restart. */
#pragma once
#include <sys/queue.h>

#include "symbols/symbol.h"
#include "symbols/tracker/spaces.h"

struct queued_stack {
	STAILQ_ENTRY(queued_stack) link;
	struct snapshot *snapshot; /* or NULL */
	enum request request;	   /* for a stack or a place */
	uint8_t *encoded;
	size_t cost_bytes;
};

struct backlog {
	STAILQ_HEAD(, queued_stack) stacks;
	struct queued_stack *unsent; /* the first that the worker has not been given */
	size_t count, cost_bytes;
};

void backlog_init(struct backlog *backlog);
/* Returns false when it is full. */
bool backlog_push(struct backlog *backlog, struct spaces *spaces, pid_t pid,
		  const struct stack_copy *stack);
bool backlog_push_place(struct backlog *backlog, struct spaces *spaces,
			const struct recorded_place *place);
bool backlog_is_half_full(const struct backlog *backlog);
/* Removes the oldest, which must exist. */
void backlog_pop(struct backlog *backlog, struct spaces *spaces);

static inline bool backlog_awaits_worker(const struct backlog *backlog)
{
	return STAILQ_FIRST(&backlog->stacks) != backlog->unsent;
}

/* Counts every stack as unsent. */
static inline void backlog_rewind(struct backlog *backlog)
{
	backlog->unsent = STAILQ_FIRST(&backlog->stacks);
}
