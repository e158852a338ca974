/*
 * What `dwell stacks` knows of a thread beside its stack. These are flags of a sample, in a
 * recording that is never saved.
 */
#pragma once

/* Why a thread that was not blocked has no stack. */
enum no_stack {
	NO_STACK_NONE,
	NO_STACK_FORBIDDEN, /* there are no perf events, and no --ptrace always */
	NO_STACK_REFUSED,   /* it may not be stopped */
	NO_STACK_NO_ANSWER, /* it got no CPU in time, or stayed in the kernel */
	NO_STACK_COUNT,
};

enum round_flag {
	ROUND_THREAD = 1 << 24, /* the sample is one thread in the round that began at its start */
	ROUND_UNINTERRUPTIBLE = 1 << 25,
	ROUND_DEADLOCK = 1 << 26, /* it only says that the thread's holders lead back to it */
};

/* In a round, a task's weight_ns is so much for each task that it stands for. */
#define ROUND_TASK_WEIGHT 1000000

#define ROUND_NO_STACK_SHIFT 27 /* two bits of enum no_stack */
#define ROUND_FLAGS (~0U << 24)
