#include "capture/polling/threads/waits.h"

#include <string.h>

#include "base/containers.h"

/* A holder that is running is not stopped for this. */
static void take_holder_stack(struct poller *poller, struct polled_thread *holder,
			      struct capture_waker *report)
{
	struct taken_stack *stack = &poller->holder_stack;
	struct schedstat before;
	struct task_stat stat;
	if (task_read_schedstat(&holder->task, &before) &&
	    read_thread(&holder->task, &before, poller->options->stack_limit_bytes, &stat, stack) ==
		    STATE_BLOCKED &&
	    !stack->end)
		report->stack = stack->copy;
}

static struct holder report_holder(struct poller *poller, struct polled_thread *thread,
				   const struct wait_facts *facts, uint64_t wait)
{
	struct holder found =
		find_holder(&poller->for_holders, &thread->task, &thread->seen, facts);
	struct polled_thread *holder = found.tid ? hmget(poller->threads, found.tid) : NULL;
	struct task_stat stat;
	if (!found.tid ||
	    !task_read_stat(holder ? &holder->task
				   : &(struct task){ .pid = found.tid, .tid = found.tid },
			    &stat))
		return (struct holder){ 0 };
	struct capture_waker report = { .woken_key = thread->report.id.key,
					.wait = wait,
					.waker = { .type = WAKER_OUTSIDER, .pid = found.tid } };
	memcpy(report.waker.name, stat.name, sizeof stat.name);
	/* Which of a process's threads took a file lock is not known. */
	if (holder && !holder->is_gone && (found.holding != HOLDS_FILE_LOCK || stat.threads == 1)) {
		report.waker.type = found.holding == HOLDS_OWN_EXIT ? WAKER_THREAD : WAKER_HOLDER;
		report.waker.thread_key = holder->report.id.key;
		report.waker.pid = holder->process->pid;
	}
	if (report.waker.type == WAKER_HOLDER && !poller->options->rounds) {
		pid_t owner = read_mutex_owner(thread->task.tid, facts);
		take_holder_stack(poller, holder, &report);
		/* The stack must be from while it held the lock. */
		if (!task_has_not_run(&thread->task, &thread->seen) ||
		    (found.holding == HOLDS_MUTEX &&
		     (owner != (pid_t)holder->report.id.ns_tid ||
		      owner != read_mutex_owner(thread->task.tid, facts))))
			report.stack = (struct stack_copy){ 0 };
	}
	poller->sink->waker(poller->sink->context, &report);
	return found;
}

struct holder sample_wait(struct poller *poller, struct polled_thread *thread,
			  struct taken_stack *stack, struct capture_sample sample)
{
	struct holder holder = { 0 };
	if (!stack->end) {
		holder = report_holder(poller, thread, &stack->facts, sample.times[0].wait);
		find_waited_file(&poller->objects, &thread->task, &thread->seen, &stack->facts);
	}
	sample.thread_key = thread->report.id.key;
	sample.time_count = 1;
	sample.stack = stack->copy;
	sample.end = stack->end;
	sample.facts = stack->facts;
	poller->sink->sample(poller->sink->context, &sample);
	return holder;
}
