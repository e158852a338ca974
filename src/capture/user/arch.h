/* The registers that /proc, ptrace and perf give, and what they mean. */
#pragma once
#include "base/bytes.h"
#include "capture/user/observe.h"

#define RED_ZONE_BYTES 128

void registers_from_syscall(const struct task_syscall *call, struct stack_copy *copy);

/* Of a stopped tracee. If the stop made a system call fail with EINTR, it will be made again. */
bool registers_from_tracee(pid_t tid, struct taken_stack *stack);

extern const uint64_t perf_register_mask;
/* Reads a PERF_SAMPLE_REGS_USER field. Returns why there is no user stack, or STACK_WHOLE. */
enum stack_end registers_from_perf(struct byte_reader *sample, bool in_kernel,
				   struct stack_copy *copy);
