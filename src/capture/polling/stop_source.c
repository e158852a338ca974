#include "capture/polling/stop_source.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/system_calls.h"
#include "capture/polling/arch.h"
#include "target/proc.h"

/* A setuid program that is traced as it starts gains no privileges, so the young are spared. */
#define YOUNGEST_TO_STOP_NS (20 * NS_PER_MS)

bool fails_if_woken(int64_t system_call)
{
	static const int calls[] = { SYS_epoll_wait,	  SYS_epoll_pwait,   SYS_epoll_pwait2,
				     SYS_rt_sigtimedwait, SYS_semop,	     SYS_semtimedop,
				     SYS_io_getevents,	  SYS_io_uring_enter };
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (system_call == calls[i])
			return true;
	return false;
}

/*
 * The kernel drops an ignored signal only if the thread that it is addressed to is not traced.
 * Otherwise it wakes some other thread for it. Such signals go to the main thread, or to a parent.
 */
static bool endangers_others(const struct polled_thread *thread)
{
	if (thread->process->fragile_threads == thread->is_fragile)
		return false;
	if (thread->task.tid == thread->task.pid)
		return true;
	AUTO_FREE char *name = xasprintf("task/%d/children", thread->task.tid);
	AUTO_FREE char *children = proc_read(thread->task.pid, name, 1, NULL);
	return !children || *children;
}

void request_stop(struct watch *watch, struct tracer *tracer, struct polled_thread *thread,
		  uint64_t interval_ns)
{
	/* Polling may be faster than the rate that was asked for. */
	uint64_t wanted_period_ns = NS_PER_S / watch->options->frequency_hz;
	if (thread->seen_ns - thread->report.begin_ns < YOUNGEST_TO_STOP_NS ||
	    arc4random_uniform(wanted_period_ns) >= watch->period_ns)
		return;
	if (!watch->options->insists_on_stops && !stops_are_harmless) {
		watch_note(watch, "There are no on-CPU stacks: on arm64, stopping a thread could, "
				  "rarely, give EINTR to its epoll_wait. --ptrace always takes "
				  "that risk.");
		return;
	}
	if (!watch->options->insists_on_stops && endangers_others(thread)) {
		watch_note(
			watch,
			"Some threads have no on-CPU stacks: stopping them could, rarely, give "
			"EINTR to another thread's epoll_wait. --ptrace always takes that risk.");
		return;
	}
	struct stop *stop = xcalloc(1, sizeof *stop);
	*stop = (struct stop){ .pid = thread->task.pid,
			       .tid = thread->task.tid,
			       .initial_sp = thread->process->initial_sp,
			       .tag = (double)interval_ns * wanted_period_ns / watch->period_ns };
	thread->is_being_stopped = true;
	tracer_request(tracer, stop);
}

static void take_stop(struct watch *watch, const struct stop *stop)
{
	struct polled_thread *thread = hmget(watch->threads, stop->tid);
	if (!thread)
		return;
	thread->is_being_stopped = false;
	if (stop->errnum == EPERM)
		watch_note(
			watch,
			"Some threads have no on-CPU stacks: a debugger holds them, or ptrace is "
			"not allowed. 'dwell doctor' says more.");
	if (stop->errnum && stop->errnum != EAGAIN)
		return;
	uint64_t time_ns = thread->seen_ns, interval_ns = stop->tag;
	struct drawn_time sighted = { .start_ns = time_ns,
				      .threshold_ns = interval_ns,
				      .state = STATE_RUNNING };
	/* A short wait for a CPU may be our own doing: the poller took its place. */
	if (stop->schedstat.runnable_ns > thread->seen.runnable_ns + watch->period_ns / 4) {
		sighted.state = STATE_RUNNABLE;
		sighted.threshold_ns =
			MAX(interval_ns, stop->schedstat.runnable_ns - thread->seen.runnable_ns);
	}
	/* The stop itself shows in the thread's blocked time. */
	struct drawn_time stopped = { .start_ns = time_ns,
				      .threshold_ns = stop->stopped_ns + 1,
				      .state = STATE_BLOCKED };
	struct capture_sample sample = {
		.thread_key = thread->report.id.key,
		.times = { sighted, stopped },
		.time_count = stop->errnum ? 1 : 2,
		.stack = stop->stack.copy,
		.end = stop->errnum ? STACK_MOVED_ON : stop->stack.end,
		.facts = { .system_call = UNKNOWN_SYSTEM_CALL, .kernel_state = TASK_STOPPED },
	};
	watch->sink->sample(watch->sink->context, &sample);
}

void take_stops(struct watch *watch, struct tracer *tracer)
{
	for (struct stop *stop; (stop = tracer_collect(tracer, 0)); stop_destroy(stop))
		take_stop(watch, stop);
}
