/* Go. docs/go.md says which versions, and how they are read. */
#pragma once
#include "runtimes/runtime.h"

extern const struct runtime_type go_runtime;

/* As in struct runtime_type. */
bool go_detect(const struct exports *exports, struct runtime_image *image);

/*
 * The goroutine that the thread had left for its system stack, from the stack's hints, which it
 * borrows. False unless there is one, and the thread came over in the frame that has this sp.
 */
bool go_left_stack(const struct stack_copy *stack, uint64_t sp, struct stack_copy *left);
