/* On-CPU stacks for the proc engine: which threads to stop, and what their stacks stand for. */
#pragma once
#include "capture/polling/tracer.h"
#include "capture/polling/watch.h"

/* For a thread that was seen running, `interval_ns` after the look before. It may be spared. */
void request_stop(struct watch *watch, struct tracer *tracer, struct polled_thread *thread,
		  uint64_t interval_ns);
void take_stops(struct watch *watch, struct tracer *tracer);

/* Whether the call fails with EINTR when its thread is woken for nothing. */
bool fails_if_woken(int64_t system_call);
