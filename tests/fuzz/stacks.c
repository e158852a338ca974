/*
 * What the worker does with a hostile binary and a hostile stack: ELF, CFI and its expressions,
 * Go's table, machine code, symbols and lines. An input is a stack of 16-bit words, and then the
 * binary.
 */
#include <sys/mman.h>

#include "base/containers.h"
#include "symbols/worker/data_name.h"
#include "symbols/worker/namer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	WORDS = 128,
	MODULE_AT = 0x400000,
	MODULE_BYTES = 0x4000,
	GENERATED_AT = MODULE_AT + MODULE_BYTES,
	STACK_AT = 0x7000000,
};

/* Random numbers would hardly ever point at anything. */
static uint64_t widen(uint16_t word)
{
	static const uint64_t bases[] = { MODULE_AT, STACK_AT, GENERATED_AT, -0x2000 };
	return bases[word >> 14] + word % MODULE_BYTES;
}

static void walk(struct binary *binary, const struct stack_copy *stack)
{
	AUTO_ARRAY struct region *regions = NULL;
	arrput(regions, ((struct region){ MODULE_AT, GENERATED_AT, 0, binary }));
	arrput(regions, ((struct region){ GENERATED_AT, GENERATED_AT + MODULE_BYTES, 0, NULL }));
	struct jit_sources jit = { 0 };
	AUTO_ARRAY struct frame *frames = NULL;
	if (unwind(regions, &jit, stack, &frames) >= STACK_END_COUNT)
		abort();

	struct channel channel = { .socket = -1 };
	struct namer namer = { .channel = &channel };
	AUTO_ARRAY uint32_t *numbers = NULL;
	name_user_frames(&namer, frames, true, &jit, &(struct runtime_calls){ 0 }, &numbers);
	if (arrlenu(numbers) < arrlenu(frames))
		abort();
	put_data_name(&channel.out, regions, stack->data_address);
	namer_forget(&namer, binary);
	namer_forget(&namer, NULL);
	hmfree(namer.places);
	arrfree(namer.free_numbers);
	channel_deinit(&channel);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint16_t narrow[WORDS];
	if (size < sizeof narrow)
		return 0;
	memcpy(narrow, data, sizeof narrow);
	struct stack_copy stack = { .known_registers = ~(uint32_t)(narrow[0] >> 3),
				    .cut_at_limit = narrow[0] & 1,
				    .in_system_call = narrow[0] & 2,
				    .data_address = widen(narrow[1]),
				    .initial_sp = widen(narrow[2]) };
	uint64_t words[WORDS];
	for (int i = 0; i < WORDS; i++)
		words[i] = widen(narrow[i]);
	memcpy(stack.registers, words + 4, sizeof stack.registers);
	stack.registers[REGISTER_PC] = words[3];
	stack.registers[REGISTER_SP] = STACK_AT + sizeof stack.registers + 4 * sizeof *words;
	stack.segments[0] = (struct stack_segment){ STACK_AT, sizeof words, (uint8_t *)words };
	if (narrow[0] & 4) /* the code at pc is the end of the input */
		stack.segments[1] = (struct stack_segment){ words[3], 128, data + size - 128 };

	int fd = memfd_create("binary", 0);
	if (write(fd, data + sizeof narrow, size - sizeof narrow) < 0)
		abort();
	struct binary *binary = binary_create(NULL, 1, "/binary", ACCESS_ALL, fd);
	walk(binary, &stack);
	binary_destroy(binary);
	return 0;
}
