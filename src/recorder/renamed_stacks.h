/* Stacks with better frames at some of their places. */
#pragma once
#include <stdbool.h>

#include "recording/dictionary.h"

/* An instruction. The frames inlined there share it. */
struct place {
	uint64_t module, address;
};

struct new_frame {
	frame_id frame;
	uint64_t since_ns;
};

/* Zero it, and set `dictionary`. */
struct renamed_stacks {
	struct dictionary *dictionary;
	struct {
		struct place key;
		/* Native code gets them all. Generated code gets the last whose time has come. */
		struct new_frame *value;
	} * places;
	struct {
		stack_id key, value;
	} * timeless; /* results that hold at any time */
};

void renamed_stacks_deinit(struct renamed_stacks *stacks);
/* A stack_mapper, whose context is a struct renamed_stacks. */
stack_id rename_stack(void *context, stack_id stack, uint64_t time_ns);
