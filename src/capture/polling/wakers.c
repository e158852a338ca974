#include "capture/polling/wakers.h"

#include <string.h>

#include "base/containers.h"
#include "capture/polling/holder.h"

/* A holder that is running is not stopped for this. */
static void take_holder_stack(struct watch *watch, struct polled_thread *holder,
			      struct capture_waker *report)
{
	struct taken_stack *stack = &watch->holder_stack;
	struct schedstat before;
	struct task_stat stat;
	if (task_read_schedstat(&holder->task, &before) &&
	    observe_thread(&holder->task, &before, watch->options->stack_limit_bytes, &stat,
			   stack) == SIGHTED_BLOCKED &&
	    !stack->end)
		report->stack = stack->copy;
}

bool report_waker(struct watch *watch, struct polled_thread *thread)
{
	const struct wait_facts *facts = &watch->stack.facts;
	struct holder found = find_holder(&watch->for_holders, &thread->task, &thread->seen, facts);
	struct polled_thread *holder = found.tid ? hmget(watch->threads, found.tid) : NULL;
	struct task_stat stat;
	if (!found.tid ||
	    !task_read_stat(holder ? &holder->task
				   : &(struct task){ .pid = found.tid, .tid = found.tid },
			    &stat))
		return false;
	struct capture_waker report = { .woken_key = thread->report.id.key,
					.wait = thread->wait.wait,
					.waker = { .type = WAKER_OUTSIDER, .pid = found.tid } };
	memcpy(report.waker.name, stat.name, sizeof stat.name);
	/* Which of a process's threads took a file lock is not known. */
	if (holder && !holder->is_gone && (found.holding != HOLDS_FILE_LOCK || stat.threads == 1)) {
		report.waker.type = found.holding == HOLDS_OWN_EXIT ? WAKER_THREAD : WAKER_HOLDER;
		report.waker.thread_key = holder->report.id.key;
		report.waker.pid = holder->process->pid;
	}
	if (report.waker.type == WAKER_HOLDER) {
		pid_t owner = read_mutex_owner(thread->task.tid, facts);
		take_holder_stack(watch, holder, &report);
		/* The stack must be from while it held the lock. */
		if (!task_has_not_run(&thread->task, &thread->seen) ||
		    (found.holding == HOLDS_MUTEX &&
		     (owner != (pid_t)holder->report.id.ns_tid ||
		      owner != read_mutex_owner(thread->task.tid, facts))))
			report.stack = (struct stack_copy){ 0 };
	}
	watch->sink->waker(watch->sink->context, &report);
	return found.holding == HOLDS_OWN_EXIT;
}
