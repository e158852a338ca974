#include "capture/polling/threads/registers.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <ucontext.h>

#include "base/containers.h"

/* DWARF's numbers. */
enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP
};

#define USER_CODE_SEGMENT_32 0x23
/* The kernel's own: make the call again, unless a signal handler runs first. */
#define ERESTARTNOHAND 514

const size_t signal_context_sp = offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]);

static void set_register(struct stack_copy *copy, int number, uint64_t value)
{
	copy->registers[number] = value;
	copy->known_registers |= 1U << number;
}

void registers_from_syscall(const struct task_syscall *call, struct stack_copy *copy)
{
	static const int argument_registers[] = { RDI, RSI, RDX, R10, R8, R9 };
	set_register(copy, RSP, call->sp);
	set_register(copy, RIP, call->pc);
	copy->in_system_call = call->number >= 0;
	if (!copy->in_system_call)
		return;
	for (size_t i = 0; i < COUNT_OF(argument_registers); i++)
		set_register(copy, argument_registers[i], call->arguments[i]);
	set_register(copy, RAX, -ENOSYS); /* what it holds until the call returns */
}

static enum stack_end keep_innermost(struct stack_copy *copy, bool in_system_call)
{
	copy->known_registers = SP_AND_PC;
	copy->in_system_call = in_system_call;
	return STACK_FOREIGN_ABI;
}

bool registers_from_tracee(pid_t tid, struct stack_copy *copy, enum stack_end *end)
{
	struct user_regs_struct r;
	if (ptrace(PTRACE_GETREGS, tid, NULL, &r) < 0)
		return false;
	bool in_system_call = (int64_t)r.orig_rax >= 0;
	/* A close that fails has closed its descriptor all the same. */
	if (in_system_call && (int64_t)r.rax == -EINTR && r.orig_rax != SYS_close)
		ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax),
		       (long)-ERESTARTNOHAND);
	const uint64_t values[REGISTER_COUNT] = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi,
						  r.rbp, r.rsp, r.r8,  r.r9,  r.r10, r.r11,
						  r.r12, r.r13, r.r14, r.r15, r.rip };
	memcpy(copy->registers, values, sizeof values);
	copy->known_registers = ALL_REGISTERS;
	copy->in_system_call = in_system_call && r.rcx == r.rip;
	if (r.cs == USER_CODE_SEGMENT_32)
		*end = keep_innermost(copy, in_system_call);
	return true;
}

/* ax to ip, then r8 to r15. */
const uint64_t perf_register_mask = ((1 << (PERF_REG_X86_IP + 1)) - 1) | 0xff << PERF_REG_X86_R8;

enum stack_end registers_from_perf(struct byte_reader *sample, bool in_kernel,
				   struct stack_copy *copy)
{
	static const int in_perfs_order[] = { RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP,
					      R8,  R9,	R10, R11, R12, R13, R14, R15 };
	uint64_t abi = read_u64(sample);
	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return STACK_IN_EXIT;
	for (size_t i = 0; i < COUNT_OF(in_perfs_order); i++)
		copy->registers[in_perfs_order[i]] = read_u64(sample);
	if (abi != PERF_SAMPLE_REGS_ABI_64)
		return keep_innermost(copy, false);
	copy->known_registers = ALL_REGISTERS;
	copy->in_system_call = in_kernel && copy->registers[RCX] == copy->registers[RIP];
	return STACK_WHOLE;
}
