/*
 * How far above sp a function keeps its frame pointer. That stands in for the register where an
 * engine cannot read it: /proc gives only sp and pc of a blocked thread.
 */
#pragma once
#include "symbols/worker/elf_file.h"

struct function_extent {
	int64_t start, end; /* from the code's `at` */
};

/*
 * The distance in bytes at `place`, or with `is_past` during the call or system call that ends
 * there. False unless every path through the function gives the same one, which rules out what
 * follows an alloca or a realignment.
 */
bool measure_frame(struct code place, bool is_past, struct function_extent function,
		   int32_t *distance);
