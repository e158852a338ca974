/*
 * Takes the stacks of running threads by stopping each for a moment, with ptrace. A stop can
 * cut a system call short, so this is for --ptrace always alone.
 *
 * A thread is traced only for that moment, by a thread of ours that does nothing else. However that
 * ends, the kernel lets the tracee go on, with any signal that it was about to get.
 */
#pragma once
#include <sys/queue.h>

#include "capture/polling/threads/poller.h"

struct stop {
	/* The request. */
	pid_t pid, tid;
	uint64_t initial_sp;
	uint64_t weight_ns;

	/* The answer. */
	int errnum; /* EAGAIN if it had ceased to run; EPERM if it may not be traced, or is already
		     */
	struct taken_stack stack;
	uint64_t since_ns, stopped_ns;
	struct schedstat schedstat; /* at the stop, which comes only once it has a CPU */

	STAILQ_ENTRY(stop) link;
};

void stop_destroy(struct stop *stop);

struct tracer;

/* The caller blocks the signals that it handles before this. */
struct tracer *tracer_create(uint32_t stack_limit_bytes);
/* Waits briefly for stops that are under way. Accepts NULL. */
void tracer_destroy(struct tracer *tracer);

/* For a thread that was found running, and whose stack is to stand for `weight_ns`. */
void request_stop(struct tracer *tracer, struct polled_thread *thread, uint64_t weight_ns);
/* A stop that is done, or NULL if there is none within the time. */
struct stop *tracer_collect(struct tracer *tracer, uint64_t timeout_ns);

/* Turns the stops that are done into samples. */
void take_stops(struct poller *poller, struct tracer *tracer);
