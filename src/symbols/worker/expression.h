/* The DWARF expressions of CFI: PLT entries, signal frames and realigned stacks have them. */
#pragma once
#include <elfutils/libdw.h>

#include "base/frame_state.h"

/* `ops` is an array, as libdw decodes it. */
bool evaluate_expression(struct frame_state *state, const Dwarf_Op *ops, uint64_t cfa,
			 uint64_t *value);
/* Gives the value that is at the location. */
bool evaluate_location(struct frame_state *state, const Dwarf_Op *ops, uint64_t cfa,
		       uint64_t *value);
