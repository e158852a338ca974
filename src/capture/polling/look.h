/* Takes the state and the stack of each of some threads, once, whether they run or are blocked. */
#pragma once
#include "capture/polling/tracer.h"

enum look_outcome {
	LOOK_GONE,
	LOOK_BLOCKED,
	LOOK_STOPPED, /* it was not blocked, and was stopped for its stack */
	/* It was not blocked, and there is no stack. */
	LOOK_UNSTOPPED,
	LOOK_REFUSED,
	LOOK_NO_ANSWER,
};

struct look {
	struct task task; /* the caller sets this, and leaves the rest as zeros */

	enum look_outcome outcome;
	enum thread_state state;
	struct task_stat stat;
	struct schedstat schedstat; /* from before it was looked at */
	struct taken_stack stack;   /* the caller's to deinit */
};

/* Start with zeros in the rest. */
struct looker {
	uint32_t stack_limit_bytes;
	unsigned workers;
	struct tracer *tracer; /* owned; NULL if no thread may be stopped */

	pid_t *overdue; /* stb_ds array: threads whose stops were given up on, and are under way */
};

void looker_deinit(struct looker *looker);

/*
 * A thread that is not blocked is then watched for a little over a tick. It is runnable if it spent
 * more of that waiting for a CPU than on one.
 */
void look_at_threads(struct looker *looker, struct look *looks, size_t count);
