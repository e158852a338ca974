/* What the programs know about arm64. A part of types.h. */
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};

struct pt_regs {
	__u64 orig_x0;
	__s32 syscallno;
};
#pragma clang attribute pop

#define THREAD_POINTER uw.tp_value
#define FIRST_ARGUMENT orig_x0
#define C_ARGUMENT_1 x[0]
#define C_ARGUMENT_3 x[2]
#define C_ARGUMENT_4 x[3]
#define GOROUTINE x[28]
#define RED_ZONE_BYTES 0

/* The uapi's struct bpf_perf_event_data, whose header needs a host's idea of pt_regs. */
struct cpu_sample {
	uint64_t registers[34];
	uint64_t period;
};

INLINE bool is_in_system_call(const struct pt_regs *registers)
{
	return registers->syscallno != NO_SYSTEM_CALL;
}

INLINE bool runs_32_bit_code(const struct saved_registers *registers)
{
	uint64_t state = 0;
	bpf_probe_read_kernel(&state, sizeof state, &registers->state);
	return state & STATE_IS_32_BIT;
}

INLINE void copy_arguments(const struct saved_registers *registers, uint64_t *arguments)
{
	arguments[0] = registers->first_argument;
	for (int i = 1; i < 6; i++)
		arguments[i] = registers->x[i];
}

#define copy_32_bit_arguments copy_arguments

/* From the kernel and from user code. Between each pair lies the entry for fast interrupts. */
INLINE void locate_interrupt_entries(struct extent *entries)
{
	char start[] = "el1h_64_irq", end[] = "el1h_64_error";
	char user_start[] = "el0t_64_irq", user_end[] = "el0t_64_error";
	entries[0].address = kernel_address(start, sizeof start);
	entries[0].size = kernel_address(end, sizeof end) - entries[0].address;
	entries[1].address = kernel_address(user_start, sizeof user_start);
	entries[1].size = kernel_address(user_end, sizeof user_end) - entries[1].address;
}

/*
 * The kernel puts a frame record at the top of a signal stack, and below it a struct rt_sigframe,
 * which names the base of that stack. Wide vector registers make it larger.
 */
#define SMALLEST_CONTEXT_BYTES (16 + 4688)
#define CONTEXT_STEPS 1024
#define CONTEXT_MARK 144
#define SAVED_GOROUTINE (312 + 28 * 8)
#define SAVED_SP (312 + 31 * 8)

INLINE uint64_t context_candidate(uint64_t stack_top, uint32_t step)
{
	return (stack_top & -16) - SMALLEST_CONTEXT_BYTES - step * 16ULL;
}

INLINE uint64_t context_mark(uint64_t candidate, uint64_t stack_base)
{
	return stack_base;
}
