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
