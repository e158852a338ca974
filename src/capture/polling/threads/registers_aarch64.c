#include "capture/polling/threads/registers.h"

#include <elf.h>
#include <linux/perf_event.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <ucontext.h>

#include "base/containers.h"

const size_t signal_context_sp = offsetof(ucontext_t, uc_mcontext.sp);

void registers_from_syscall(const struct task_syscall *call, struct stack_copy *copy)
{
	copy->registers[REGISTER_SP] = call->sp;
	copy->registers[REGISTER_PC] = call->pc;
	copy->known_registers |= REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
	copy->in_system_call = call->number >= 0;
	for (size_t i = 0; copy->in_system_call && i < COUNT_OF(call->arguments); i++) {
		copy->registers[i] = call->arguments[i];
		copy->known_registers |= REGISTER_BIT(i);
	}
}

/* If a system call is to be made again, the kernel has already moved pc back to it. */
bool registers_from_tracee(pid_t tid, struct stack_copy *copy, enum stack_end *end)
{
	struct user_regs_struct registers;
	struct iovec got = { &registers, sizeof registers };
	if (ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &got) < 0)
		return false;
	if (got.iov_len != sizeof registers) {
		*end = STACK_FOREIGN_ABI;
		return true;
	}
	memcpy(copy->registers, &registers, sizeof copy->registers);
	copy->known_registers = ALL_REGISTERS;
	return true;
}

/* perf numbers them as DWARF does. */
const uint64_t perf_register_mask = ALL_REGISTERS;

/* Nothing here tells a system call from a fault, and the next instruction's rule fits both. */
enum stack_end registers_from_perf(struct byte_reader *sample,
				   bool in_kernel __attribute__((unused)), struct stack_copy *copy)
{
	uint64_t abi = read_u64(sample);
	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return STACK_IN_EXIT;
	for (int number = 0; number < REGISTER_COUNT; number++)
		copy->registers[number] = read_u64(sample);
	if (abi != PERF_SAMPLE_REGS_ABI_64)
		return STACK_FOREIGN_ABI;
	copy->known_registers = ALL_REGISTERS;
	return STACK_WHOLE;
}
