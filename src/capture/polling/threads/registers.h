/* The registers that /proc, ptrace and perf give, and what they mean. */
#pragma once
#include "base/bytes.h"
#include "base/stack_copy.h"
#include "base/stack_end.h"
#include "target/task.h"

#define RED_ZONE_BYTES 128 /* x86-64's; arm64 has none */

/* Where a ucontext_t holds sp. */
extern const size_t signal_context_sp;

void registers_from_syscall(const struct task_syscall *call, struct stack_copy *copy);

/*
 * Of a stopped tracee. On x86-64 it also undoes an EINTR that the stop caused. On arm64 the error
 * has replaced the call's first argument by then, and ptrace has no copy.
 */
bool registers_from_tracee(pid_t tid, struct stack_copy *copy, enum stack_end *end);

extern const uint64_t perf_register_mask;
/* Reads a PERF_SAMPLE_REGS_USER field. Returns why there is no user stack, or STACK_WHOLE. */
enum stack_end registers_from_perf(struct byte_reader *sample, bool in_kernel,
				   struct stack_copy *copy);
