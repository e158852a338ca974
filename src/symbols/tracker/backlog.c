#include "symbols/tracker/backlog.h"

#include "base/containers.h"
#include "symbols/stack_codec.h"
#include "target/proc.h"

enum {
	MAX_BACKLOG_BYTES = 128 << 20,
	CODE_BYTES = 128,
};

void backlog_init(struct backlog *backlog)
{
	*backlog = (struct backlog){ 0 };
	STAILQ_INIT(&backlog->stacks);
}

/* Takes the reference and the array. */
static void enqueue(struct backlog *backlog, enum request request, struct snapshot *snapshot,
		    uint8_t *encoded)
{
	struct queued_stack *queued = xcalloc(1, sizeof *queued);
	queued->request = request;
	queued->snapshot = snapshot;
	queued->encoded = encoded;
	queued->cost_bytes = sizeof *queued + arrcap(encoded);
	if (snapshot && !snapshot->in_backlog) {
		snapshot->in_backlog = true;
		queued->cost_bytes += arrcap(snapshot->regions) * sizeof *snapshot->regions;
	}
	STAILQ_INSERT_TAIL(&backlog->stacks, queued, link);
	backlog->unsent = backlog->unsent ?: queued;
	backlog->count++;
	backlog->cost_bytes += queued->cost_bytes;
}

/*
 * Only its next instructions tell whether generated code has a frame. Where the engine has not
 * copied them, they are read now, a moment later.
 */
static void add_generated_code(const struct snapshot *snapshot, pid_t pid, uint8_t room[CODE_BYTES],
			       struct stack_copy *stack)
{
	uint64_t pc = stack->registers[REGISTER_PC];
	if (!stack->segments[0].size || stack->segments[1].size ||
	    !snapshot_has_generated_code_at(snapshot, pc))
		return;
	stack->segments[1] =
		(struct stack_segment){ pc, proc_read_memory(pid, pc, room, CODE_BYTES), room };
}

bool backlog_push(struct backlog *backlog, struct spaces *spaces, pid_t pid,
		  const struct stack_copy *stack)
{
	if (backlog->cost_bytes >= MAX_BACKLOG_BYTES)
		return false;
	struct snapshot *snapshot = snapshot_take(spaces, pid);
	struct stack_copy completed = *stack;
	uint8_t code[CODE_BYTES], *encoded = NULL;
	add_generated_code(snapshot, pid, code, &completed);
	put_stack_copy(&encoded, &completed);
	put_hints(&encoded, stack);
	put_runtime_calls(&encoded, &stack->calls);
	enqueue(backlog, REQUEST_STACK, snapshot, encoded);
	return true;
}

bool backlog_push_place(struct backlog *backlog, struct spaces *spaces,
			const struct recorded_place *place)
{
	if (backlog->cost_bytes >= MAX_BACKLOG_BYTES)
		return false;
	enum module_kind kind = MODULE_RECORDED;
	if (place->type == SYMBOL_JIT)
		kind = is_jitdump_path(place->module_path) ? MODULE_JITDUMP : MODULE_PERF_MAP;
	uint8_t *encoded = NULL;
	put_varint(&encoded, place->file_offset);
	put_varint(&encoded, place->address);
	enqueue(backlog, REQUEST_PLACE,
		snapshot_of_recorded(spaces, kind, place->module_path, place->build_id), encoded);
	return true;
}

bool backlog_is_half_full(const struct backlog *backlog)
{
	return backlog->cost_bytes > MAX_BACKLOG_BYTES / 2;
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
