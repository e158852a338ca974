#include <Zydis/Zydis.h>

#include "base/containers.h"
#include "symbols/worker/arch.h"
#include "symbols/worker/machine.h"

static const struct value unknown = { .kind = VALUE_UNKNOWN };

struct instruction {
	ZydisDecodedInstruction is;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(struct code code, int64_t position, struct instruction *instruction)
{
	if (position < -(int64_t)code.before || position >= (int64_t)code.after)
		return false;
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.at + position,
						   code.after - position, &instruction->is,
						   instruction->operands));
}

/* DWARF's number for a whole general register, else -1. */
static int number_of(ZydisRegister name)
{
	static const int numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	size_t index = (size_t)name - ZYDIS_REGISTER_RAX;
	return index < COUNT_OF(numbers) ? numbers[index] : -1;
}

static struct value address_of(const struct machine *machine, const ZydisDecodedOperand *operand)
{
	int base = number_of(operand->mem.base);
	if (base < 0 || operand->mem.index != ZYDIS_REGISTER_NONE)
		return unknown;
	return value_plus(machine->registers[base], operand->mem.disp.value);
}

static struct value get(const struct machine *machine, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 64)
		return machine_load(machine, address_of(machine, operand));
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && number_of(operand->reg.value) >= 0)
		return machine->registers[number_of(operand->reg.value)];
	return unknown;
}

static void put(struct machine *machine, const ZydisDecodedOperand *operand, struct value value)
{
	if (operand->size != 64)
		value = unknown;
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		machine_store(machine, address_of(machine, operand), value);
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return;
	int number = number_of(
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));
	if (number >= 0)
		machine->registers[number] = value;
}

static void push(struct machine *machine, struct value value)
{
	struct value *sp = &machine->registers[REGISTER_SP];
	*sp = value_plus(*sp, -8);
	machine_store(machine, *sp, value);
}

static struct value pop(struct machine *machine)
{
	struct value *sp = &machine->registers[REGISTER_SP];
	struct value value = machine_load(machine, *sp);
	*sp = value_plus(*sp, 8);
	return value;
}

static void forget_results(struct machine *machine, const struct instruction *instruction)
{
	for (int i = 0; i < instruction->is.operand_count; i++)
		if (instruction->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			put(machine, &instruction->operands[i], unknown);
}

static void add_constant(struct machine *machine, const struct instruction *instruction, int sign)
{
	const ZydisDecodedOperand *to = &instruction->operands[0], *from = to + 1;
	bool is_constant = from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	put(machine, to,
	    is_constant ? value_plus(get(machine, to), sign * from->imm.value.s) : unknown);
}

static void execute(struct machine *machine, const struct instruction *instruction)
{
	const ZydisDecodedOperand *first = &instruction->operands[0], *second = first + 1;
	switch (instruction->is.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		push(machine,
		     instruction->is.operand_count_visible ? get(machine, first) : unknown);
		break;
	case ZYDIS_MNEMONIC_POP:
		put(machine, first, pop(machine));
		break;
	case ZYDIS_MNEMONIC_POPFQ:
		pop(machine);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		machine->registers[REGISTER_SP] = machine->registers[REGISTER_FP];
		machine->registers[REGISTER_FP] = pop(machine);
		break;
	case ZYDIS_MNEMONIC_MOV:
		put(machine, first, get(machine, second));
		break;
	case ZYDIS_MNEMONIC_LEA:
		put(machine, first, address_of(machine, second));
		break;
	case ZYDIS_MNEMONIC_ADD:
		add_constant(machine, instruction, 1);
		break;
	case ZYDIS_MNEMONIC_SUB:
		add_constant(machine, instruction, -1);
		break;
	default:
		forget_results(machine, instruction);
	}
}

static void forget_scratch_registers(struct machine *machine)
{
	for (int number = 0; number < REGISTER_COUNT; number++)
		if (number != REGISTER_SP && !(arch_callee_saved & REGISTER_BIT(number)))
			machine->registers[number] = unknown;
}

static void note_use_of_frame(struct machine *machine, const struct instruction *instruction)
{
	for (int i = 0; i < instruction->is.operand_count_visible; i++) {
		if (instruction->operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		struct value address = address_of(machine, &instruction->operands[i]);
		machine->has_used_frame |=
			value_is_near(address, REGISTER_FP) && address.offset < 0;
	}
}

static bool is_trap(ZydisMnemonic mnemonic)
{
	return mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_UD2 ||
	       mnemonic == ZYDIS_MNEMONIC_UD1 || mnemonic == ZYDIS_MNEMONIC_HLT;
}

/*
 * V8 removes a varying number of arguments from under a return address that it holds in a register.
 * Its callers have frame pointers, so it does no harm to leave the arguments where they are.
 */
static bool drops_arguments(const struct instruction *instruction, struct code code, int64_t next)
{
	const ZydisDecodedOperand *to = &instruction->operands[0];
	ZydisMnemonic mnemonic = instruction->is.mnemonic;
	struct instruction after;
	return (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_LEA) &&
	       to->type == ZYDIS_OPERAND_TYPE_REGISTER && to->reg.value == ZYDIS_REGISTER_RSP &&
	       decode(code, next, &after) && after.is.mnemonic == ZYDIS_MNEMONIC_PUSH &&
	       decode(code, next + after.is.length, &after) &&
	       after.is.mnemonic == ZYDIS_MNEMONIC_RET;
}

enum flow machine_step(struct machine *machine, struct code code, int64_t *target)
{
	struct instruction instruction;
	if (!decode(code, machine->position, &instruction) || is_trap(instruction.is.mnemonic))
		return FLOW_LOST;
	machine->position += instruction.is.length;
	note_use_of_frame(machine, &instruction);
	bool is_direct = instruction.is.raw.imm[0].is_relative;
	*target = machine->position + (is_direct ? instruction.is.raw.imm[0].value.s : 0);
	switch (instruction.is.meta.category) {
	case ZYDIS_CATEGORY_RET:
		return FLOW_RETURN;
	case ZYDIS_CATEGORY_CALL:
		forget_scratch_registers(machine);
		return FLOW_CALL;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return is_direct ? FLOW_JUMP : FLOW_COMPUTED_JUMP;
	default:
		if (!drops_arguments(&instruction, code, machine->position))
			execute(machine, &instruction);
		return is_direct ? FLOW_BRANCH : FLOW_NEXT;
	}
}

int machine_length(struct code code, int64_t position, bool *is_padding)
{
	struct instruction instruction;
	if (!decode(code, position, &instruction))
		return 0;
	*is_padding =
		instruction.is.mnemonic == ZYDIS_MNEMONIC_NOP || is_trap(instruction.is.mnemonic);
	return instruction.is.length;
}

int64_t *machine_references(struct code code)
{
	int64_t *references = NULL;
	for (int64_t position = 0; position < (int64_t)code.after;) {
		struct instruction instruction;
		if (!decode(code, position, &instruction)) {
			position++;
			continue;
		}
		position += instruction.is.length;
		const ZydisDecodedOperand *source = &instruction.operands[1];
		if (instruction.is.mnemonic == ZYDIS_MNEMONIC_CALL &&
		    instruction.is.raw.imm[0].is_relative)
			arrput(references, position + instruction.is.raw.imm[0].value.s);
		else if (instruction.is.mnemonic == ZYDIS_MNEMONIC_LEA &&
			 source->mem.base == ZYDIS_REGISTER_RIP)
			arrput(references, position + source->mem.disp.value);
	}
	return references;
}
