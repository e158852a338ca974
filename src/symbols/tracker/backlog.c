#include "symbols/tracker/backlog.h"

#include "base/containers.h"
#include "symbols/stack_codec.h"

enum {
	MAX_BACKLOG_BYTES = 128 << 20
};

void backlog_init(struct backlog *backlog)
{
	*backlog = (struct backlog){ 0 };
	STAILQ_INIT(&backlog->stacks);
}

bool backlog_push(struct backlog *backlog, struct spaces *spaces, pid_t pid,
		  const struct stack_copy *stack)
{
	if (backlog->cost_bytes >= MAX_BACKLOG_BYTES)
		return false;
	struct queued_stack *queued = xcalloc(1, sizeof *queued);
	put_stack_copy(&queued->encoded, stack);
	queued->cost_bytes = sizeof *queued + arrcap(queued->encoded);

	struct snapshot *snapshot = queued->snapshot = snapshot_take(spaces, pid);
	if (snapshot && !snapshot->in_backlog) {
		snapshot->in_backlog = true;
		queued->cost_bytes += arrcap(snapshot->regions) * sizeof *snapshot->regions;
	}
	STAILQ_INSERT_TAIL(&backlog->stacks, queued, link);
	backlog->unsent = backlog->unsent ?: queued;
	backlog->count++;
	backlog->cost_bytes += queued->cost_bytes;
	return true;
}

void backlog_pop(struct backlog *backlog, struct spaces *spaces)
{
	struct queued_stack *queued = STAILQ_FIRST(&backlog->stacks);
	STAILQ_REMOVE_HEAD(&backlog->stacks, link);
	if (backlog->unsent == queued)
		backlog_rewind(backlog);
	backlog->count--;
	backlog->cost_bytes -= queued->cost_bytes;
	snapshot_release(spaces, queued->snapshot);
	arrfree(queued->encoded);
	free(queued);
}
