/* What the unwinder needs to know about the processor: its conventions, and a few instructions. */
#pragma once
#include "base/stack_copy.h"
#include "symbols/worker/elf_file.h"

/* The registers that a call preserves, a bit for each. */
extern const register_set arch_callee_saved;

/* What sp is a multiple of at a call. */
extern const int arch_call_alignment;

/* Where a frame pointer's record holds these, and where the caller's sp is, from the pointer. */
extern const struct frame_record {
	int saved_fp, return_address, caller_sp;
} arch_frame_record;

bool arch_is_native(const GElf_Ehdr *header);
/* Whether a vDSO at this address is that of a 32-bit process, and so not like ours. */
bool arch_is_foreign_vdso(uint64_t address);

/* A return address without the signature that pointer authentication may have put in it. */
static inline uint64_t arch_plain_address(uint64_t address)
{
#if defined(__aarch64__)
	/* xpaclri, which an older processor skips */
	__asm__("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");
#endif
	return address;
}

bool arch_follows_call(struct code return_address);
/* Whether this is the return address that makecontext() or Boost plants under a coroutine. */
bool arch_is_coroutine_root(struct code return_address);
/* Whether this is in a PLT entry and not past its jump, `distance` bytes into the table. */
bool arch_starts_plt_entry(struct code code, uint64_t distance);
/* The address of the pointer that the table's entry at `address` jumps through. */
bool arch_plt_slot(const struct elf_file *file, const GElf_Shdr *table, uint64_t address,
		   uint64_t *slot);
/* The type of a relocation whose value a resolver function gives. */
extern const uint32_t arch_indirect_relocation;
/* The distance to the target if this code is only a jump, else 0. */
int64_t arch_jump_distance(struct code code);

bool arch_follows_system_call(struct code code);
/* Whether this is the return address of the function that musl starts a thread with. */
bool arch_is_thread_root(struct code return_address);
/* Whether this is in the code that a signal handler returns to. */
bool arch_is_signal_return(struct code code);
/* There, how far above sp each of the interrupted registers is. */
extern const int arch_signal_context[REGISTER_COUNT];

/*
 * The C library's clone and clone3 have no CFI around their system call, from which two threads
 * return on different stacks.
 */
enum clone_side {
	CLONE_NOT_HERE,
	CLONE_CALLER, /* the return address is at sp, or in the link register */
	CLONE_NEW_THREAD,
};
bool arch_is_in_clone(struct code pc);
enum clone_side arch_clone_side(struct code pc, const struct stack_copy *stack);

/* Whether any CFI for this place leaves out a new thread, or the registers that a signal saved. */
bool arch_cfi_misleads(struct code pc);

bool arch_is_trap(uint8_t byte);
/* Whether a function starts by taking its return address off the stack, and then builds a frame. */
bool arch_builds_callers_frame(struct code entry);
