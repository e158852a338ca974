/* The registers that /proc, ptrace and perf give, and what they mean. */
#pragma once
#include "base/bytes.h"
#include "capture/polling/observe.h"

#define RED_ZONE_BYTES 128 /* x86-64's; arm64 has none */

/* Whether a system call that a stop made fail with EINTR can be made again. */
extern const bool stops_are_harmless;

void registers_from_syscall(const struct task_syscall *call, struct stack_copy *copy);

/* Of a stopped tracee. With stops_are_harmless, it also undoes an EINTR that the stop caused. */
bool registers_from_tracee(pid_t tid, struct taken_stack *stack);

extern const uint64_t perf_register_mask;
/* Reads a PERF_SAMPLE_REGS_USER field. Returns why there is no user stack, or STACK_WHOLE. */
enum stack_end registers_from_perf(struct byte_reader *sample, bool in_kernel,
				   struct stack_copy *copy);
