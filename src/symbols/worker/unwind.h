/* Walks a copy of a stack. It needs only binaries, so it also runs outside the worker. */
#pragma once
#include "symbols/worker/binary.h"
#include "symbols/worker/jit_file.h"

struct region {
	uint64_t start, end, file_offset;
	struct binary *binary; /* NULL for generated code */
};

struct frame {
	struct binary *binary; /* NULL for generated code */
	uint64_t file_offset;  /* of the instruction; in a caller, of the call's last byte */
	uint64_t sp;
	uint32_t first_call, call_count; /* those of jit->session that take its place */
};

/*
 * `regions` is an array, sorted and disjoint. Replaces the contents of the array `frames`, leaf
 * first. Where the next frame is in doubt, it stops and says why.
 */
enum stack_end unwind(const struct region *regions, const struct jit_sources *jit,
		      const struct stack_copy *stack, struct frame **frames);
