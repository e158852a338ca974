#include "symbols/worker/expression.h"

#include <dwarf.h>

#include "base/containers.h"

struct machine {
	struct frame_state *state;
	uint64_t cfa;
	uint64_t values[16];
	size_t depth;
};

static bool not_understood(struct machine *machine)
{
	return fail_with(machine->state, STACK_NO_UNWIND_INFO);
}

static bool push(struct machine *machine, uint64_t value)
{
	if (machine->depth == COUNT_OF(machine->values))
		return not_understood(machine);
	machine->values[machine->depth++] = value;
	return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
	if (!machine->depth)
		return not_understood(machine);
	*value = machine->values[--machine->depth];
	return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	uint64_t value;
	return read_register(machine->state, number, &value) && push(machine, value + offset);
}

static bool run_binary(struct machine *machine, uint8_t atom, uint64_t a, uint64_t b)
{
	switch (atom) {
	case DW_OP_plus:
		return push(machine, a + b);
	case DW_OP_minus:
		return push(machine, a - b);
	case DW_OP_mul:
		return push(machine, a * b);
	case DW_OP_and:
		return push(machine, a & b);
	case DW_OP_or:
		return push(machine, a | b);
	case DW_OP_xor:
		return push(machine, a ^ b);
	case DW_OP_shl:
		return push(machine, b < 64 ? a << b : 0);
	case DW_OP_shr:
		return push(machine, b < 64 ? a >> b : 0);
	case DW_OP_eq:
		return push(machine, a == b);
	case DW_OP_ne:
		return push(machine, a != b);
	case DW_OP_ge:
		return push(machine, (int64_t)a >= (int64_t)b);
	case DW_OP_gt:
		return push(machine, (int64_t)a > (int64_t)b);
	case DW_OP_le:
		return push(machine, (int64_t)a <= (int64_t)b);
	case DW_OP_lt:
		return push(machine, (int64_t)a < (int64_t)b);
	case DW_OP_swap:
		return push(machine, b) && push(machine, a);
	case DW_OP_over:
		return push(machine, a) && push(machine, b) && push(machine, a);
	default:
		return not_understood(machine);
	}
}

static bool run(struct machine *machine, const Dwarf_Op *op)
{
	uint64_t a, b;
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(machine, op->number, op->number2);
	case DW_OP_regx:
		return push_register(machine, op->number, 0);
	case DW_OP_call_frame_cfa:
		return push(machine, machine->cfa);
	case DW_OP_plus_uconst:
		return pop(machine, &a) && push(machine, a + op->number);
	case DW_OP_deref:
		return pop(machine, &a) && read_stack(machine->state, a, &b) && push(machine, b);
	case DW_OP_dup:
		return pop(machine, &a) && push(machine, a) && push(machine, a);
	case DW_OP_drop:
		return pop(machine, &a);
	case DW_OP_nop:
	case DW_OP_stack_value:
		return true;
	default:
		return pop(machine, &b) && pop(machine, &a) && run_binary(machine, op->atom, a, b);
	}
}

bool evaluate_expression(struct frame_state *state, const Dwarf_Op *ops, uint64_t cfa,
			 uint64_t *value)
{
	struct machine machine = { .state = state, .cfa = cfa };
	array_each(op, ops)
		if (!run(&machine, op))
			return false;
	return pop(&machine, value);
}

bool evaluate_location(struct frame_state *state, const Dwarf_Op *ops, uint64_t cfa,
		       uint64_t *value)
{
	uint8_t last = arrlast(ops).atom;
	return evaluate_expression(state, ops, cfa, value) &&
	       (last == DW_OP_stack_value || last == DW_OP_regx ||
		read_stack(state, *value, value));
}
