/*
 * Polls threads now and then. The scheduler's own totals give their states, and each wait that
 * is found stands for the time from halfway since the poll before to halfway until the poll
 * after.
 */
#pragma once
#include "capture/polling/threads/poller.h"

/*
 * Called for a thread that has run since it was last polled. `interval_ns` is how much of the time
 * since then it can have run for.
 */
typedef void activity_handler(void *context, struct polled_thread *thread, bool is_running,
			      uint64_t interval_ns);

/* Polls the threads that are due, or else all. Some may be gone afterwards. */
void poll_process(struct poller *poller, struct polled_process *process, bool all,
		  activity_handler *on_activity, void *context);

/*
 * Sends an on-CPU stack of the thread, which `sample` has, for `weight_ns` of running. A thread is
 * preempted where it runs, so the stack stands for that waiting too.
 */
void sample_running(struct poller *poller, struct polled_thread *thread, uint64_t weight_ns,
		    struct capture_sample *sample);

/* Reports a thread up to now, if it has changed or this is the end. */
void report_polled(struct poller *poller, struct polled_thread *thread, bool is_last);
/* It exited, or left the target, at about that time. */
void end_polled(struct poller *poller, struct polled_thread *thread, uint64_t time_ns);
