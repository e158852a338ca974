/*
 * Works out a frame from the instructions of its function, for code that has no CFI. It needs no
 * register's value, and reads no stack.
 */
#pragma once
#include "symbols/worker/machine.h"

/* The caller's registers, in terms of those at the place in question. Its sp is a sum. */
struct traced_frame {
	struct value registers[REGISTER_COUNT];
};

/* Follows the code from `place` to a return. It needs no symbol, but the function must return. */
bool trace_to_return(struct code place, bool follows_call, struct traced_frame *frame);

enum generated_frame {
	GENERATED_UNCLEAR,
	GENERATED_TRACED,
	GENERATED_IN_USE, /* it has variables below the frame pointer */
};

/*
 * The same for a runtime's generated code, where setting up a frame pointer also settles it. It
 * goes past no call, as each runtime has its own convention for those.
 */
enum generated_frame trace_generated(struct code place, struct traced_frame *frame);

/*
 * Follows the code from the function's start, `distance` bytes before `place`. The return address
 * is `pushed_bytes` above sp at the start, which is 0 after an ordinary call.
 */
bool trace_from_entry(struct code place, uint64_t distance, int pushed_bytes,
		      struct traced_frame *frame);

/* Whether the ABI allows a call from this frame. It is true if the frame's size is not fixed. */
bool traced_frame_can_call(const struct traced_frame *frame);
