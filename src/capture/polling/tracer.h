/*
 * Takes the stacks of running threads by stopping each for a moment, with ptrace.
 *
 * A thread is traced only for that moment, by a thread of ours that does nothing else. However that
 * ends, the kernel lets the tracee go on, with any signal that it was about to get.
 */
#pragma once
#include <sys/queue.h>

#include "capture/polling/observe.h"

struct stop {
	/* The caller's. */
	pid_t pid, tid;
	uint64_t initial_sp;
	uint64_t tag;

	/* The answer. */
	int errnum; /* EAGAIN if it had ceased to run; EPERM if it may not be traced, or is already
		     */
	struct taken_stack stack;
	uint64_t stopped_ns;
	struct schedstat schedstat; /* at the stop, which comes only once it has a CPU */

	STAILQ_ENTRY(stop) link;
};

void stop_destroy(struct stop *stop);

struct tracer;

/* The caller blocks the signals that it handles before this. */
struct tracer *tracer_create(uint32_t stack_limit_bytes);
/* Waits briefly for stops that are under way. Accepts NULL. */
void tracer_destroy(struct tracer *tracer);

/* Takes over a stop from malloc(), until it comes back from tracer_collect(). */
void tracer_request(struct tracer *tracer, struct stop *stop);
/* A stop that is done, or NULL if there is none within the time. */
struct stop *tracer_collect(struct tracer *tracer, uint64_t timeout_ns);
