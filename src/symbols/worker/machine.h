/*
 * Runs instructions on symbols instead of numbers. It follows only what unwinding needs: copies of
 * the registers as they were at the start, addresses near them, and words on the stack.
 */
#pragma once
#include "base/stack_copy.h"
#include "symbols/worker/elf_file.h"

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_SUM,    /* what register `base` held at the start, plus `offset` */
	VALUE_LOADED, /* what memory held at that sum */
};

struct value {
	uint8_t kind, base;
	int32_t offset;
};

static inline struct value value_sum(int base, int32_t offset)
{
	return (struct value){ VALUE_SUM, base, offset };
}

static inline bool value_equals(struct value a, struct value b)
{
	return a.kind && a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static inline bool value_is_near(struct value value, int base)
{
	return value.kind == VALUE_SUM && value.base == base;
}

/* Unknown unless it is a sum, and one of a size that a frame can have. */
struct value value_plus(struct value value, int64_t addend);

enum {
	MACHINE_SLOTS = 32
};

struct machine {
	int64_t position; /* of the next instruction, from the code's `at` */
	struct value registers[REGISTER_COUNT];
	struct slot {
		struct value address, value;
	} slots[MACHINE_SLOTS];
	int slot_count;
	bool has_used_frame; /* memory just below where the frame pointer pointed at the start */
};

void machine_init(struct machine *machine, int64_t position);
struct value machine_load(const struct machine *machine, struct value address);
void machine_store(struct machine *machine, struct value address, struct value value);

/* Where an instruction leads. */
enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* to the next one or the target */
	FLOW_JUMP,
	FLOW_COMPUTED_JUMP,
	FLOW_CALL,   /* the machine is as the callee leaves it */
	FLOW_RETURN, /* the machine is as before it */
	FLOW_LOST,   /* a trap, or not an instruction */
};

/* These are particular to the processor. */
enum flow machine_step(struct machine *machine, struct code code, int64_t *target);
/* Of the instruction at a position, or 0 if there is none. Padding is what aligns the next. */
int machine_length(struct code code, int64_t position, bool *is_padding);
/* An array of the positions that the code calls or takes the address of. It reads `after` bytes. */
int64_t *machine_references(struct code code);
