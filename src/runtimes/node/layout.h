/* What differs between the versions of V8. Offsets are in bytes, from an object's start. */
#pragma once
#include <stdint.h>

struct node_layout {
	/* Instance types. One that a version lacks is 0. */
	struct node_types {
		uint16_t function_info, scope, script, bytecode, interpreter_data, feedback;
		uint16_t code, instructions, function_info_wrapper;
	} types;
	uint16_t root_sizes[2]; /* 0 for one that has no symbol */

	uint8_t closure_info;
	uint8_t info_scope, info_script;
	uint8_t scope_locals; /* in words, after the map */
	uint8_t bytecode_positions, bytecode_start;

	/* Until V8 11.3, a code object held its instructions itself, and has no link to them. */
	uint8_t code_instructions, code_data, code_positions, code_flags, code_size;
	uint8_t instructions_start;

	/* Indexes in the deoptimization data. */
	uint8_t deopt_literals, deopt_info, deopt_inlinings;
};
