/*
 * Looks at threads now and then. The scheduler's own totals give their states, and each wait that
 * is sighted stands for the time from halfway since the look before to halfway until the look
 * after.
 */
#pragma once
#include "capture/polling/watch.h"

/* Called for a thread that has run since it was last seen. `interval_ns` is how long ago that was.
 */
typedef void activity_handler(void *context, struct polled_thread *thread, bool is_running,
			      uint64_t interval_ns);

/* Polls the threads that are due, or else all. Some may be gone afterwards. */
void poll_process(struct watch *watch, struct polled_process *process, bool all,
		  activity_handler *on_activity, void *context);

/* Reports a thread up to now, if it has changed or this is the end. */
void report_polled(struct watch *watch, struct polled_thread *thread, bool is_last);
/* It exited, or left the target, at about that time. */
void end_polled(struct watch *watch, struct polled_thread *thread, uint64_t time_ns);
