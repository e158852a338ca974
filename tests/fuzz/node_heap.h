/*
 * Makes a V8 heap of the input, and names frames in it. Each two bytes give one word: a small
 * integer, a pointer to another word, a pointer to a map, or the input's next bytes as they are.
 */
#pragma once
#include <string.h>
#include <sys/mman.h>

#include "base/containers.h"
#include "runtimes/node/node.h"
#include "runtimes/session.h"

enum {
	NODE_MAPS = 1 << 16,
	NODE_MAP_COUNT = 32,
	NODE_WORDS = NODE_MAPS + 16 * NODE_MAP_COUNT,
	NODE_WORD_COUNT = 256,
	NODE_FRAME_WORDS = 8,
};

static void make_node_heap(const uint8_t *data, size_t size, uint64_t *maps, uint64_t *words)
{
	/* The first 16 are of strings. */
	for (uint64_t i = 0; i < NODE_MAP_COUNT; i++) {
		maps[2 * i] = NODE_MAPS + 1;
		maps[2 * i + 1] = (i < 16 ? i : 112 + i) << 32;
	}
	for (size_t i = 0; i < NODE_WORD_COUNT && 2 * i + 1 < size; i++) {
		uint64_t value = data[2 * i + 1];
		uint64_t choices[] = { value << 32 << (data[2 * i] & 12),
				       NODE_WORDS + 8 * value + 1,
				       NODE_MAPS + 16 * (value % NODE_MAP_COUNT) + 1, 0 };
		memcpy(&choices[3], data + 2 * i + 1, MIN(size - 2 * i - 1, sizeof value));
		words[i] = choices[data[2 * i] % COUNT_OF(choices)];
	}
}

static void read_node_heap(const uint8_t *data, size_t size)
{
	static const uint8_t dispatch[] = { 0xff, 0xd1, 0x4c, 0x8b, 0x65, 0xe0 };
	static const struct node_layout layout = {
		.types = { 128, 129, 130, 131, 132, 133, 134, 135, 136 },
		.root_sizes = { [NODE_BYTECODE_SIZES] = 30 },
		.closure_info = 8,
		.info_scope = 16,
		.info_script = 24,
		.scope_locals = 3,
		.bytecode_positions = 16,
		.bytecode_start = 24,
		.code_data = 16,
		.code_positions = 24,
		.code_flags = 32,
		.code_size = 44,
		.instructions_start = 16,
		.deopt_literals = 1,
		.deopt_inlinings = 2,
	};
	struct runtime_session session = {
		.plan = { .kind = RUNTIME_NODE,
			  .roots[NODE_BYTECODE_SIZES] = NODE_WORDS,
			  .node = layout },
		.fd = memfd_create("heap", 0),
	};
	session.plan.node.code_instructions = size % 2 * 8;
	uint64_t maps[2 * NODE_MAP_COUNT], words[NODE_WORD_COUNT] = { 0 };
	make_node_heap(data, size, maps, words);
	struct stack_copy stack = { .segments[0] = { 0, 8 * NODE_FRAME_WORDS, (uint8_t *)words } };
	struct frame_state state = { .stack = &stack, .known_registers = ALL_REGISTERS };
	state.registers[REGISTER_FP] = stack.segments[0].size;

	/* The second time, all has moved. */
	for (int round = 0; round < 2; round++) {
		size_t shift = round * sizeof maps[0] * 2 * (data[0] >> 7);
		if (pwrite(session.fd, dispatch, sizeof dispatch, NODE_MAPS - 8) < 0 ||
		    pwrite(session.fd, maps, sizeof maps, NODE_MAPS) < 0 ||
		    pwrite(session.fd, words, sizeof words, NODE_WORDS + shift) < 0)
			break;
		session_begin(&session, &stack);
		session.reads_left = 4096; /* or most time goes to looking back for headers */
		node_is_planted(&session, NODE_WORDS + 32);
		state.registers[REGISTER_PC] = NODE_MAPS - 6;
		node_expand(&session, &(struct reached_frame){ &state, true, false });
		for (size_t word = NODE_FRAME_WORDS + 2; word < 64; word += 16) {
			state.registers[REGISTER_PC] = NODE_WORDS + 8 * word + 1;
			struct frame_state stepped = state;
			node_expand(&session, &(struct reached_frame){ &state, round, true });
			node_step(&session, &(struct reached_frame){ &stepped, round, true });
		}
		array_each(call, session.calls)
			if (!*call->function || strlen(call->file) > 3UL * MAX_CODE_FILE_BYTES)
				abort();
	}
	session_deinit(&session, &node_runtime);
}
