#include "symbols/stack_codec.h"

#include <string.h>

#include "base/containers.h"

void put_stack_copy(uint8_t **buffer, const struct stack_copy *stack)
{
	uint32_t kernel_depth = MIN(stack->kernel_depth, (uint32_t)MAX_KERNEL_FRAMES);
	arrsetcap(*buffer, arrlenu(*buffer) + 2 * sizeof *stack + stack->segments[0].size +
				   stack->segments[1].size + kernel_depth * sizeof(uint64_t));
	put_bytes(buffer, stack->registers, sizeof stack->registers);
	put_varint(buffer, stack->time_ns);
	put_varint(buffer, stack->known_registers);
	put_varint(buffer, stack->initial_sp);
	put_varint(buffer, stack->cut_at_limit);
	put_varint(buffer, stack->in_system_call);
	put_varint(buffer, stack->data_address);
	for (size_t i = 0; i < COUNT_OF(stack->segments); i++) {
		put_varint(buffer, stack->segments[i].address);
		put_varint(buffer, stack->segments[i].size);
		put_bytes(buffer, stack->segments[i].bytes, stack->segments[i].size);
	}
	put_varint(buffer, kernel_depth);
	put_bytes(buffer, stack->kernel_addresses, kernel_depth * sizeof(uint64_t));
}

static void read_words(struct byte_reader *reader, size_t count, uint64_t *words)
{
	const uint8_t *bytes = read_bytes(reader, count * sizeof *words);
	if (!reader->failed)
		memcpy(words, bytes, count * sizeof *words);
}

void read_stack_copy(struct byte_reader *reader, uint64_t kernel_addresses[MAX_KERNEL_FRAMES],
		     struct stack_copy *stack)
{
	read_words(reader, REGISTER_COUNT, stack->registers);
	stack->time_ns = read_varint(reader);
	stack->known_registers = read_varint(reader);
	stack->initial_sp = read_varint(reader);
	stack->cut_at_limit = read_varint(reader);
	stack->in_system_call = read_varint(reader);
	stack->data_address = read_varint(reader);
	for (size_t i = 0; i < COUNT_OF(stack->segments); i++) {
		stack->segments[i].address = read_varint(reader);
		stack->segments[i].size = read_varint(reader);
		stack->segments[i].bytes = read_bytes(reader, stack->segments[i].size);
	}
	uint64_t kernel_depth = read_varint(reader);
	stack->kernel_depth = MIN(kernel_depth, (uint64_t)MAX_KERNEL_FRAMES);
	stack->kernel_addresses = kernel_addresses;
	read_words(reader, stack->kernel_depth, kernel_addresses);
	if (reader->failed)
		*stack = (struct stack_copy){ 0 };
}

void put_runtime_calls(uint8_t **buffer, const struct runtime_calls *calls)
{
	put_varint(buffer, calls->runtime);
	put_varint(buffer, calls->is_cut);
	for (size_t i = 0; i < calls->count; i++) {
		const struct runtime_call *call = &calls->calls[i];
		put_u64(buffer, call->code);
		put_u64(buffer, call->anchor);
		put_varint(buffer, call->line);
		put_varint(buffer, call->roles);
		put_text(buffer, call->function);
		put_text(buffer, call->file);
	}
}

void put_hints(uint8_t **buffer, const struct stack_copy *stack)
{
	put_varint(buffer, stack->hint_count);
	put_bytes(buffer, stack->hints, stack->hint_count * sizeof *stack->hints);
}

void read_hints(struct byte_reader *reader, struct runtime_note room[MAX_NOTES],
		struct stack_copy *stack)
{
	uint64_t count = read_varint(reader);
	count = MIN(count, (uint64_t)MAX_NOTES);
	read_words(reader, count * sizeof *room / sizeof room->key, (uint64_t *)room);
	stack->hints = room;
	stack->hint_count = reader->failed ? 0 : count;
}

struct runtime_calls read_runtime_calls(struct byte_reader *reader, struct runtime_call **room)
{
	struct runtime_calls calls = { .runtime = read_varint(reader) };
	calls.is_cut = read_varint(reader);
	array_clear(*room);
	while (bytes_left(reader)) {
		struct runtime_call *call = arraddnptr(*room, 1);
		*call = (struct runtime_call){ .code = read_u64(reader) };
		call->anchor = read_u64(reader);
		call->line = read_varint(reader);
		call->roles = read_varint(reader);
		call->function = read_text(reader);
		call->file = read_text(reader);
	}
	calls.calls = *room;
	calls.count = reader->failed ? 0 : arrlenu(*room);
	return calls;
}
