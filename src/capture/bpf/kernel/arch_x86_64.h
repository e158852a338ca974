/* What the programs know about x86-64. A part of types.h. */
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct thread_struct {
	unsigned long fsbase;
};

struct pt_regs {
	unsigned long di, orig_ax;
};
#pragma clang attribute pop

#define THREAD_POINTER fsbase
#define FIRST_ARGUMENT di
#define C_ARGUMENT_1 di
#define C_ARGUMENT_3 dx
#define C_ARGUMENT_4 cx
#define GOROUTINE r14
#define RED_ZONE_BYTES 128

/* The uapi's struct bpf_perf_event_data, whose header needs a host's idea of pt_regs. */
struct cpu_sample {
	struct saved_registers registers;
	uint64_t period;
};

INLINE bool is_in_system_call(const struct pt_regs *registers)
{
	return registers->orig_ax != (uint64_t)NO_SYSTEM_CALL;
}

INLINE bool runs_32_bit_code(const struct saved_registers *registers)
{
	uint16_t segment = 0;
	bpf_probe_read_kernel(&segment, sizeof segment, &registers->cs);
	return segment == USER_CODE_SEGMENT_32;
}

INLINE void copy_arguments(const struct saved_registers *registers, uint64_t *arguments)
{
	arguments[0] = registers->di;
	arguments[1] = registers->si;
	arguments[2] = registers->dx;
	arguments[3] = registers->r10;
	arguments[4] = registers->r8;
	arguments[5] = registers->r9;
}

INLINE void copy_32_bit_arguments(const struct saved_registers *registers, uint64_t *arguments)
{
	arguments[0] = (uint32_t)registers->bx;
	arguments[1] = (uint32_t)registers->cx;
	arguments[2] = (uint32_t)registers->dx;
	arguments[3] = (uint32_t)registers->si;
	arguments[4] = (uint32_t)registers->di;
	arguments[5] = (uint32_t)registers->bp;
}

INLINE void locate_interrupt_entries(struct extent *entries)
{
	char start[] = "__irqentry_text_start", end[] = "__irqentry_text_end";
	char fred[] = "asm_fred_entrypoint_user"; /* the entry from the kernel follows it */
	entries[0].address = kernel_address(start, sizeof start);
	entries[0].size = kernel_address(end, sizeof end) - entries[0].address;
	entries[1].address = kernel_address(fred, sizeof fred);
	entries[1].size = entries[1].address ? 512 : 0;
}

/*
 * The kernel puts the FPU state at the top of a signal stack, aligned to 64 bytes, and just below
 * it the interrupted registers, which point back at it. The state's size depends on the CPU.
 */
#define CONTEXT_STEPS 256
#define CONTEXT_MARK (-224)
#define SAVED_SP (-288)
#define SAVED_GOROUTINE (-360)

INLINE uint64_t context_candidate(uint64_t stack_top, uint32_t step)
{
	return (stack_top & -64) - step * 64ULL;
}

INLINE uint64_t context_mark(uint64_t candidate, uint64_t stack_base)
{
	return candidate;
}
