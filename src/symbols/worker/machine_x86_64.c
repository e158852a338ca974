#include "base/containers.h"
#include "symbols/worker/arch.h"
#include "symbols/worker/instruction_x86_64.h"

static const struct value unknown = { .kind = VALUE_UNKNOWN };

static bool decode(struct code code, int64_t position, struct instruction *instruction)
{
	return position >= -(int64_t)code.before && position < (int64_t)code.after &&
	       instruction_decode(code.at + position, code.after - position, instruction);
}

static struct value address_of(const struct machine *machine, const struct operand *operand)
{
	if (operand->number < 0)
		return unknown;
	return value_plus(machine->registers[operand->number], operand->constant);
}

static struct value get(const struct machine *machine, const struct operand *operand)
{
	if (operand->kind == OPERAND_MEMORY && operand->is_word)
		return machine_load(machine, address_of(machine, operand));
	if (operand->kind == OPERAND_REGISTER && operand->is_word)
		return machine->registers[operand->number];
	return unknown;
}

static void put(struct machine *machine, const struct operand *operand, struct value value)
{
	if (!operand->is_word)
		value = unknown;
	if (operand->kind == OPERAND_MEMORY)
		machine_store(machine, address_of(machine, operand), value);
	else if (operand->kind == OPERAND_REGISTER)
		machine->registers[operand->number] = value;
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
	for (int i = 0; i < instruction->operand_count; i++)
		if (instruction->operands[i].is_written)
			put(machine, &instruction->operands[i], unknown);
}

static void add_constant(struct machine *machine, const struct instruction *instruction, int sign)
{
	const struct operand *to = &instruction->operands[0], *from = to + 1;
	bool is_constant = from->kind == OPERAND_CONSTANT;
	put(machine, to,
	    is_constant ? value_plus(get(machine, to), sign * from->constant) : unknown);
}

static void execute(struct machine *machine, const struct instruction *instruction)
{
	const struct operand *first = &instruction->operands[0], *second = first + 1;
	switch (instruction->operation) {
	case OPERATION_NOP:
		break;
	case OPERATION_PUSH:
		push(machine, get(machine, first));
		break;
	case OPERATION_POP:
		put(machine, first, pop(machine));
		break;
	case OPERATION_LEAVE:
		machine->registers[REGISTER_SP] = machine->registers[REGISTER_FP];
		machine->registers[REGISTER_FP] = pop(machine);
		break;
	case OPERATION_MOV:
		put(machine, first, get(machine, second));
		break;
	case OPERATION_LEA:
		put(machine, first, address_of(machine, second));
		break;
	case OPERATION_ADD:
		add_constant(machine, instruction, 1);
		break;
	case OPERATION_SUB:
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
	for (int i = 0; i < instruction->operand_count; i++) {
		const struct operand *operand = &instruction->operands[i];
		if (operand->kind != OPERAND_MEMORY || operand->is_implied)
			continue;
		struct value address = address_of(machine, operand);
		machine->has_used_frame |=
			value_is_near(address, REGISTER_FP) && address.offset < 0;
	}
}

/*
 * V8 removes a varying number of arguments from under a return address that it holds in a register.
 * Its callers have frame pointers, so it does no harm to leave the arguments where they are.
 */
static bool drops_arguments(const struct instruction *instruction, struct code code, int64_t next)
{
	const struct operand *to = &instruction->operands[0];
	enum operation operation = instruction->operation;
	struct instruction after;
	return (operation == OPERATION_ADD || operation == OPERATION_LEA) &&
	       to->kind == OPERAND_REGISTER && to->is_word && to->number == REGISTER_SP &&
	       decode(code, next, &after) && after.operation == OPERATION_PUSH &&
	       after.operand_count && decode(code, next + after.length, &after) &&
	       after.operation == OPERATION_RETURN;
}

enum flow machine_step(struct machine *machine, struct code code, int64_t *target)
{
	struct instruction instruction;
	if (!decode(code, machine->position, &instruction) ||
	    instruction.operation == OPERATION_TRAP)
		return FLOW_LOST;
	machine->position += instruction.length;
	note_use_of_frame(machine, &instruction);
	*target = machine->position + instruction.distance;
	switch (instruction.operation) {
	case OPERATION_RETURN:
		return FLOW_RETURN;
	case OPERATION_CALL:
		forget_scratch_registers(machine);
		return FLOW_CALL;
	case OPERATION_JUMP:
		return instruction.is_direct ? FLOW_JUMP : FLOW_COMPUTED_JUMP;
	default:
		if (!drops_arguments(&instruction, code, machine->position))
			execute(machine, &instruction);
		return instruction.is_direct ? FLOW_BRANCH : FLOW_NEXT;
	}
}

int machine_length(struct code code, int64_t position, bool *is_padding)
{
	struct instruction instruction;
	if (!decode(code, position, &instruction))
		return 0;
	*is_padding =
		instruction.operation == OPERATION_NOP || instruction.operation == OPERATION_TRAP;
	return instruction.length;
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
		position += instruction.length;
		const struct operand *source = &instruction.operands[1];
		if (instruction.operation == OPERATION_CALL && instruction.is_direct)
			arrput(references, position + instruction.distance);
		else if (instruction.operation == OPERATION_LEA && source->number == BASE_RIP)
			arrput(references, position + source->constant);
	}
	return references;
}
