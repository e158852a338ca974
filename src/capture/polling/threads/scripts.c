#include "capture/polling/threads/scripts.h"

#include <sys/uio.h>

#include "base/bytes.h"
#include "base/containers.h"
#include "runtimes/notes.h"

#define OLDEST_NATIVE_NS (10 * NS_PER_MS)
/* Around its anchor lie the evaluator's frame, and those of its callees that saved its registers.
 */
#define BYTES_BELOW_ANCHOR 512
#define BYTES_ABOVE_ANCHOR 128

/* `wait` is NULL for a running thread. A torn walk does not tell whether there is a script. */
static const struct runtime_notes *walk(struct poller *poller, struct polled_thread *thread,
					const struct wait_facts *wait)
{
	const struct runtime_notes *notes =
		poller->sink->walk_runtime(poller->sink->context, thread->report.id.key, wait);
	if (!notes || notes->end != WALK_TORN)
		thread->runs_script = notes && notes->own_count;
	return thread->runs_script && notes->end != WALK_TORN ? notes : NULL;
}

static void keep_notes(struct taken_stack *stack, const struct runtime_notes *notes)
{
	stack->notes = stack->notes ?: xcalloc(1, sizeof *notes);
	memcpy(stack->notes, notes,
	       offsetof(struct runtime_notes, notes) + notes->count * sizeof *notes->notes);
	stack->copy.notes = stack->notes;
}

void add_blocked_script(struct poller *poller, struct polled_thread *thread,
			const struct schedstat *before, struct taken_stack *stack)
{
	const struct runtime_notes *notes = stack->end ? NULL : walk(poller, thread, &stack->facts);
	if (stack->end || !thread->runs_script)
		return;
	if (!task_has_not_run(&thread->task, before))
		mark_moved_on(stack);
	else if (notes)
		keep_notes(stack, notes);
}

void keep_native_stack(struct polled_thread *thread, const struct stack_copy *copy)
{
	struct taken_stack *kept = &thread->script_stack;
	array_clear(kept->bytes);
	put_bytes(&kept->bytes, copy->segments[0].bytes, copy->segments[0].size);
	kept->copy = *copy;
	kept->copy.segments[0].bytes = kept->bytes;
	kept->copy.segments[1] = (struct stack_segment){ 0 };
	kept->copy.kernel_depth = 0;
}

static uint64_t innermost_anchor(const struct runtime_notes *notes)
{
	for (size_t i = 0; i < notes->own_count; i++)
		if (!notes->notes[i].key)
			return notes->notes[i].address;
	return 0;
}

/* The evaluator's frame and instruction are among those bytes, so another call would differ. */
static bool is_in_same_call(pid_t tid, const struct stack_copy *copy, uint64_t anchor)
{
	const struct stack_segment *then = &copy->segments[0];
	uint8_t now[BYTES_BELOW_ANCHOR + BYTES_ABOVE_ANCHOR];
	uint64_t start = anchor - BYTES_BELOW_ANCHOR, offset = start - then->address;
	if (copy->time_ns + OLDEST_NATIVE_NS < monotonic_ns() ||
	    start < copy->registers[REGISTER_SP] || offset > then->size ||
	    then->size - offset < sizeof now)
		return false;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec remote = { (void *)start, sizeof now }, local = { now, sizeof now };
	return process_vm_readv(tid, &local, 1, &remote, 1, 0) == sizeof now &&
	       memcmp(now, then->bytes + offset, sizeof now) == 0;
}

bool take_running_script(struct poller *poller, struct polled_thread *thread,
			 struct taken_stack *stack)
{
	const struct runtime_notes *notes = walk(poller, thread, NULL);
	struct task_stat stat;
	if (!notes || !task_read_stat(&thread->task, &stat) || stat.state != 'R')
		return false;
	if (stack->end || !is_in_same_call(thread->task.tid, &stack->copy, innermost_anchor(notes)))
		stack->copy = (struct stack_copy){ 0 };
	keep_notes(stack, notes);
	return true;
}
