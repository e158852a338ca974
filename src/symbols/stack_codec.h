/* A stack_copy as bytes, for the backlog and the way to the worker. */
#pragma once
#include "base/bytes.h"
#include "base/stack_copy.h"
#include "runtimes/notes.h"

enum {
	MAX_KERNEL_FRAMES = 256
};

void put_stack_copy(uint8_t **buffer, const struct stack_copy *stack);

/* The result points into the reader's bytes and into `kernel_addresses`. */
void read_stack_copy(struct byte_reader *reader, uint64_t kernel_addresses[MAX_KERNEL_FRAMES],
		     struct stack_copy *stack);

void put_hints(uint8_t **buffer, const struct stack_copy *stack);
void read_hints(struct byte_reader *reader, struct runtime_note room[MAX_NOTES],
		struct stack_copy *stack);

void put_runtime_calls(uint8_t **buffer, const struct runtime_calls *calls);
/* The result is in the array `room`, and its strings are in the reader's bytes. */
struct runtime_calls read_runtime_calls(struct byte_reader *reader, struct runtime_call **room);
