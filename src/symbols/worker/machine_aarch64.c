/* It decodes what builds and takes down frames. Of the rest, it forgets what each might write. */
#include "symbols/worker/machine.h"

#include "symbols/worker/arch.h"
#include "symbols/worker/instruction_aarch64.h"

static const struct value unknown = { .kind = VALUE_UNKNOWN };

/* As data, register 31 is the constant zero. As a base it is sp. */
static struct value get(const struct machine *machine, uint32_t number)
{
	return number == REGISTER_SP ? unknown : machine->registers[number];
}

static void set(struct machine *machine, uint32_t number, struct value value)
{
	if (number != REGISTER_SP)
		machine->registers[number] = value;
}

static void transfer(struct machine *machine, bool loads, uint32_t number, struct value address)
{
	if (loads)
		set(machine, number, machine_load(machine, address));
	else
		machine_store(machine, address, get(machine, number));
}

static void run_pair(struct machine *machine, uint32_t word)
{
	bool is_vector = bits(word, 26, 1), loads = bits(word, 22, 1);
	uint32_t size = bits(word, 30, 2), mode = bits(word, 23, 2);
	int bytes = is_vector ? 4 << size : size == 2 ? 8 : size == 1 && !loads ? 16 : 4;
	struct value *base = &machine->registers[bits(word, 5, 5)];
	struct value moved = value_plus(*base, signed_bits(word, 15, 7) * bytes);
	struct value address = mode == 1 ? *base : moved;
	if (mode & 1)
		*base = moved;
	if (is_vector)
		return;
	if (bytes != 8)
		address = unknown;
	transfer(machine, loads, bits(word, 0, 5), address);
	transfer(machine, loads, bits(word, 10, 5), value_plus(address, 8));
}

/* With a scaled offset, or with a small one that may also move the base. */
static void run_single(struct machine *machine, uint32_t word)
{
	bool is_scaled = bits(word, 24, 1);
	uint32_t mode = is_scaled ? 0 : bits(word, 10, 2), operation = bits(word, 22, 2);
	struct value *base = &machine->registers[bits(word, 5, 5)];
	struct value moved = value_plus(*base, is_scaled ? bits(word, 10, 12) * INT64_C(8)
							 : signed_bits(word, 12, 9));
	struct value address = mode == 1 ? *base : moved;
	if (mode & 1)
		*base = moved;
	bool is_whole = bits(word, 30, 2) == 3 && operation < 2;
	if (!bits(word, 26, 1))
		transfer(machine, operation, bits(word, 0, 5), is_whole ? address : unknown);
}

static void run_memory(struct machine *machine, uint32_t word)
{
	if ((word & 0x3a000000) == 0x28000000) {
		run_pair(machine, word);
		return;
	}
	if ((word & 0x3b000000) == 0x39000000 || (word & 0x3b200000) == 0x38000000) {
		run_single(machine, word);
		return;
	}
	set(machine, bits(word, 0, 5), unknown);
	if ((word & 0x3b200c00) == 0x38200800 || (word & 0x3b000000) == 0x18000000)
		return; /* indexed by a register, or near pc */
	machine->registers[bits(word, 5, 5)] = unknown;
	set(machine, bits(word, 10, 5), unknown);
	set(machine, bits(word, 16, 5), unknown);
}

static void run_arithmetic(struct machine *machine, uint32_t word)
{
	uint32_t result = bits(word, 0, 5);
	if ((word & 0xbf800000) == 0x91000000) { /* add or sub, of a constant */
		int64_t amount = (int64_t)bits(word, 10, 12) << 12 * bits(word, 22, 1);
		machine->registers[result] = value_plus(machine->registers[bits(word, 5, 5)],
							bits(word, 30, 1) ? -amount : amount);
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
		set(machine, result, get(machine, bits(word, 16, 5)));
	} else if ((word & 0x3f000000) == 0x11000000 || (word & 0x3fe00000) == 0x0b200000 ||
		   ((word & 0x1f800000) == 0x12000000 && bits(word, 29, 2) != 3) ||
		   (word & 0xffa0f800) == 0x04205000) {
		machine->registers[result] = unknown; /* these can write sp */
	} else {
		set(machine, result, unknown);
	}
}

static enum flow run_control(struct machine *machine, uint32_t word, int64_t *words)
{
	if (is_call(word)) {
		for (uint32_t number = 0; number < REGISTER_SP; number++)
			if (!(arch_callee_saved & REGISTER_BIT(number)))
				set(machine, number, unknown);
		return FLOW_CALL;
	}
	if (is_jump(word)) {
		*words = signed_bits(word, 0, 26);
		return FLOW_JUMP;
	}
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) {
		bool tests_bit = (word & 0x7e000000) == 0x36000000;
		*words = signed_bits(word, 5, tests_bit ? 14 : 19);
		return FLOW_BRANCH;
	}
	if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) /* ret, retaa, retab */
		return FLOW_RETURN;
	if ((word & 0xfefff000) == 0xd61f0000)
		return FLOW_COMPUTED_JUMP;
	if ((word & 0xffe0001f) == 0xd4000001) { /* svc */
		set(machine, 0, unknown);
		return FLOW_NEXT;
	}
	if ((word & 0xffc00000) != 0xd5000000)
		return FLOW_LOST;
	if (bits(word, 21, 1)) /* reads a system register */
		set(machine, bits(word, 0, 5), unknown);
	return FLOW_NEXT;
}

enum flow machine_step(struct machine *machine, struct code code, int64_t *target)
{
	int64_t position = machine->position, words = 0;
	uint32_t word = instruction_at(code, position);
	enum flow flow = FLOW_NEXT;
	machine->position += INSTRUCTION_BYTES;
	if (!bits(word, 25, 4))
		flow = FLOW_LOST;
	else if (bits(word, 26, 3) == 5)
		flow = run_control(machine, word, &words);
	else if ((word & 0x0a000000) == 0x08000000)
		run_memory(machine, word);
	else
		run_arithmetic(machine, word);
	*target = position + words * INSTRUCTION_BYTES;
	return flow;
}

int machine_length(struct code code, int64_t position, bool *is_padding)
{
	uint32_t word = instruction_at(code, position);
	*is_padding = word == NOP;
	return word ? INSTRUCTION_BYTES : 0;
}

/* Tracing from a function's start, which these would serve, is not done on arm64. */
int64_t *machine_references(struct code code __attribute__((unused)))
{
	return NULL;
}
