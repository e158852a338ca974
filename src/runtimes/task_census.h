/*
 * Counts the parked tasks that have native stacks, as goroutines do. A glance at one is cheap, and
 * its stack is not, so of the tasks that look alike only some have theirs copied.
 */
#pragma once
#include "base/task_motion.h"
#include "runtimes/runtime.h"

struct polled_task {
	struct stack_copy stack; /* or only its calls */
	double stands_for;	 /* so many tasks: of many, only some are read */
	enum task_motion motion;
	bool is_ready; /* it only lacks a thread */
};

/* The task lasts for the call. */
typedef void task_visitor(void *context, const struct polled_task *task);

/* What the polls of one process have seen of its tasks. Zero it. */
struct task_census {
	uint32_t polls;
	struct known_task {
		uint64_t key, wait;
		uint32_t first_poll, wait_poll; /* that saw the task, and this wait of it */
	} * known;
};

void task_census_deinit(struct task_census *census);

struct census_poll {
	const struct runtime_type *type;
	const struct runtime_plan *plan;
	const struct target_memory *memory;
	const uint64_t *tasks; /* an array, in random order */
	double scale;	       /* each of them stands for so many */
	unsigned
		detail; /* a stack stands for at most one in so many of the tasks that look alike */
	task_visitor *visit;
	void *context;
};

void task_census_take(struct task_census *census, const struct census_poll *poll);
