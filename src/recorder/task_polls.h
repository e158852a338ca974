/* Samples the parked tasks of runtimes, which are on no thread's stack, within a budget. */
#pragma once
#include "recorder/samples.h"

/* Zero it. */
struct task_polls {
	uint64_t last_ns, next_ns, last_cost_ns;
	bool has_tasks; /* so the next poll is worth waking up for */
};

/* Does nothing unless a poll is due. */
void poll_tasks(struct task_polls *polls, struct samples *samples);
/* For a round of `dwell stacks`: those of one thread, now. */
void count_tasks(struct samples *samples, uint64_t thread_key);
