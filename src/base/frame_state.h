/* What is known of a thread at one frame: some registers, and the copy of its stack. */
#pragma once
#include <string.h>

#include "base/stack_copy.h"
#include "base/stack_end.h"

struct frame_state {
	const struct stack_copy *stack;
	uint64_t registers[REGISTER_COUNT];
	register_set known_registers;
	enum stack_end failure; /* why the last function that returned false did so */
};

static inline bool fail_with(struct frame_state *state, enum stack_end failure)
{
	state->failure = failure;
	return false;
}

static inline bool read_register(struct frame_state *state, uint64_t number, uint64_t *value)
{
	if (number >= REGISTER_COUNT || !(state->known_registers >> number & 1))
		return fail_with(state, STACK_NO_REGISTER);
	*value = state->registers[number];
	return true;
}

static inline bool segment_holds(const struct stack_segment *segment, uint64_t address)
{
	return address - segment->address < segment->size;
}

static inline bool read_stack(struct frame_state *state, uint64_t address, uint64_t *value)
{
	const struct stack_segment *segments = state->stack->segments;
	for (int i = 0; i < 2; i++) {
		uint64_t offset = address - segments[i].address;
		if (offset < segments[i].size && offset + sizeof *value <= segments[i].size) {
			memcpy(value, segments[i].bytes + offset, sizeof *value);
			return true;
		}
	}
	bool has_two_stacks = segments[1].size &&
			      !segment_holds(&segments[1], state->stack->registers[REGISTER_PC]);
	const struct stack_segment *outer = &segments[has_two_stacks];
	bool over_limit = state->stack->cut_at_limit && address >= outer->address;
	return fail_with(state, over_limit ? STACK_OVER_LIMIT : STACK_UNREADABLE);
}
