/* Why a user stack ends where it does. Recordings store these values: only append. */
#pragma once

enum stack_end {
	STACK_WHOLE, /* it reached its root */

	/* There is no user stack to take. */
	STACK_IN_EXEC,
	STACK_IN_EXIT,
	STACK_KERNEL_THREAD,

	/* It is truncated. The outermost frame that it has is where the walk stopped. */
	STACK_OVER_LIMIT,     /* deeper than the limit on bytes or frames */
	STACK_UNREADABLE,     /* stack memory that was needed could not be copied */
	STACK_NO_UNWIND_INFO, /* code in a file that says nothing of how to leave it */
	STACK_NO_BINARY,      /* a file that could not be opened or parsed, or has changed */
	STACK_GENERATED_CODE, /* code in no file, with no frame pointer */
	STACK_NO_REGISTER,    /* the rule needs a register that the engine could not read */
	STACK_BAD_FRAME,      /* the next frame is not plausible */
	STACK_FOREIGN_ABI,    /* 32-bit code */
	STACK_MOVED_ON,	      /* the thread moved on before its stack could be copied */
	STACK_NO_ACCESS,      /* this user may not read the thread's memory */
	STACK_IN_KERNEL,      /* this user may not sample the kernel, so there is no frame at all */
	STACK_END_COUNT,
};

static inline int stack_is_truncated(enum stack_end end)
{
	return end >= STACK_OVER_LIMIT;
}
