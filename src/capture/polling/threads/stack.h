/* Takes a thread's stack from outside, with no more rights than a debugger of the same user. */
#pragma once
#include "base/stack_copy.h"
#include "base/stack_end.h"
#include "capture/observations.h"
#include "target/task.h"

/* Start with zeros. It can be filled again and again. */
struct taken_stack {
	struct stack_copy copy;
	enum stack_end end; /* overrules the unwinder, unless it is STACK_WHOLE */
	struct wait_facts facts;
	uint8_t *bytes;		     /* stb_ds array, which `copy` points into */
	struct runtime_notes *notes; /* room for copy.notes, or NULL */
};

void taken_stack_deinit(struct taken_stack *stack);

/*
 * Reads a thread's state, and takes its stack if it is blocked. It is never woken. A runnable
 * thread reads as running. `before` is its schedstat from just now, which shows whether it ran
 * while it was being copied.
 */
enum thread_state read_thread(struct task *task, const struct schedstat *before,
			      uint32_t stack_limit_bytes, struct task_stat *stat,
			      struct taken_stack *stack);

/* The thread ran while this was being taken. */
void mark_moved_on(struct taken_stack *stack);

/* Copies the memory above the sp that is in stack->copy, which has initial_sp too. */
void copy_stack_memory(pid_t tid, uint32_t stack_limit_bytes, struct taken_stack *stack);

/*
 * perf copies only the signal stack. This adds the stack that the signal interrupted, if the
 * handler has not yet returned to it. The bytes go into a new array, `room`, for the caller.
 */
void add_interrupted_stack(pid_t tid, uint32_t stack_limit_bytes, struct stack_copy *copy,
			   uint8_t **room);

/*
 * perf stops copying at a page that was never touched, such as in a large buffer. Reading such
 * pages maps the kernel's page of zeros there, so later copies get past them. `last_end` is the
 * thread's, and starts as 0.
 */
void touch_rest_of_stack(pid_t tid, const struct stack_copy *copy, uint64_t *last_end);
