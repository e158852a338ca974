#include "capture/polling/threads/scripts.h"

#include "base/containers.h"
#include "runtimes/notes.h"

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

bool take_running_script(struct poller *poller, struct polled_thread *thread,
			 struct taken_stack *stack)
{
	const struct runtime_notes *notes = walk(poller, thread, NULL);
	struct task_stat stat;
	if (!notes || !task_read_stat(&thread->task, &stat) || stat.state != 'R')
		return false;
	stack->copy = (struct stack_copy){ 0 };
	keep_notes(stack, notes);
	return true;
}
