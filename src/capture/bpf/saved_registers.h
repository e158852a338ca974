/* A thread's user registers, as the kernel saves them. */
#pragma once
#include "base/stack_copy.h"

#if defined(__x86_64__)
/* x86-64's struct pt_regs, which ptrace has made permanent. */
struct saved_registers {
	uint64_t r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	uint64_t system_call, ip, cs, flags, sp, ss;
};
#define HAS_PAGE_FAULT_TRACEPOINT true
#define USER_CODE_SEGMENT_32 0x23
#else
/* The start of arm64's struct pt_regs. */
struct saved_registers {
	uint64_t x[31], sp, ip, state;
	uint64_t first_argument; /* the result takes its place in x0 */
	int32_t system_call;
};
#define HAS_PAGE_FAULT_TRACEPOINT false
#define STATE_IS_32_BIT 0x10
#endif

void registers_from_saved(const struct saved_registers *saved, struct stack_copy *stack);
