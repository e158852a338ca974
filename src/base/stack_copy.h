/* What an engine takes from a thread, and an unwinder needs. None of it reaches the disk. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/frame_role.h"

/* Registers go by their DWARF numbers. */
#if defined(__x86_64__)
enum {
	REGISTER_FP = 6,
	REGISTER_SP = 7,
	REGISTER_PC = 16,
	REGISTER_COUNT = 17,
	REGISTER_LINK = REGISTER_PC, /* there is none: a call pushes its return address */
};
typedef uint32_t register_set;
#elif defined(__aarch64__)
enum {
	REGISTER_FP = 29,
	REGISTER_LINK = 30,
	REGISTER_SP = 31,
	REGISTER_PC = 32,
	REGISTER_COUNT = 33,
};
typedef uint64_t register_set;
#else
#error "dwell runs on x86-64 and arm64 only"
#endif

#define HAS_LINK_REGISTER (REGISTER_LINK != REGISTER_PC)
#define REGISTER_BIT(number) ((register_set)1 << (number))
#define ALL_REGISTERS (REGISTER_BIT(REGISTER_COUNT) - 1)
#define SP_AND_PC (REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC))

/* A stretch of the thread's memory. A page that could not be read is all zeros. */
struct stack_segment {
	uint64_t address;
	uint32_t size;
	const uint8_t *bytes;
};

/* A call that a runtime keeps on a stack of its own. */
struct runtime_call {
	uint64_t code;	 /* tells its function from all others; 0 if that has no file */
	uint64_t anchor; /* an address within the native frame that runs it, or 0 */
	const char *function, *file;
	uint32_t line;
	uint32_t roles;	 /* enum frame_role */
	bool is_inlined; /* into its caller; only from runtime_type.expand */
};

struct runtime_calls {
	const struct runtime_call *calls; /* leaf first */
	uint32_t count;
	uint32_t runtime; /* enum runtime_kind */
	bool is_cut;	  /* the outermost are missing */
};

struct stack_copy {
	uint64_t time_ns; /* when it was taken, on CLOCK_MONOTONIC */
	uint64_t registers[REGISTER_COUNT];
	register_set known_registers; /* a bit for each; 0 when there is no user stack */
	/*
	 * From the red zone upwards. Then, on a signal stack, the stack that was interrupted; or
	 * else perhaps the code at pc, which may be in no file.
	 */
	struct stack_segment segments[2];
	uint64_t initial_sp; /* the process's sp when its program started, or 0 */
	bool cut_at_limit;   /* the stack goes on above what was copied */
	bool in_system_call; /* pc follows a system call instruction */

	uint64_t data_address; /* a lock or the like, to be named too; or 0 */

	const uint64_t *kernel_addresses; /* leaf first */
	uint32_t kernel_depth;

	/* From an engine that walks runtimes' stacks: code that it had not met, and its notes. */
	uint32_t new_code_count;
	struct runtime_code *const *new_codes;
	const struct runtime_notes *notes;
	struct runtime_calls calls;	  /* what runtime_reader_add_calls() made of those */
	const struct runtime_note *hints; /* or else the thread's own notes, for the worker */
	uint32_t hint_count;
};

/* Executable memory of a process. It replaces whatever it overlaps. */
struct mapping {
	uint64_t start, end, file_offset;
	uint64_t device, inode; /* both 0 without a file */
	uint64_t time_ns;	/* when it was made, on CLOCK_MONOTONIC; 0 if before we looked */
	const char *path;	/* as the kernel spells it, "[vdso]" and " (deleted)" included */
	bool is_shared;
	/* It is not that file's, but lies amid that file's mappings, where its code would be. */
	bool may_be_copy;
};
