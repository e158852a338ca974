#include "symbols/worker/machine.h"

#define MAX_FRAME_BYTES (INT64_C(1) << 28)

struct value value_plus(struct value value, int64_t addend)
{
	if (value.kind != VALUE_SUM || addend < -MAX_FRAME_BYTES - value.offset ||
	    addend > MAX_FRAME_BYTES - value.offset)
		return (struct value){ .kind = VALUE_UNKNOWN };
	return value_sum(value.base, (int32_t)(value.offset + addend));
}

void machine_init(struct machine *machine, int64_t position)
{
	*machine = (struct machine){ .position = position };
	for (int number = 0; number < REGISTER_PC; number++)
		machine->registers[number] = value_sum(number, 0);
}

static int find_slot(const struct machine *machine, struct value address)
{
	int i = 0;
	while (i < machine->slot_count && !value_equals(machine->slots[i].address, address))
		i++;
	return i;
}

struct value machine_load(const struct machine *machine, struct value address)
{
	if (address.kind != VALUE_SUM)
		return (struct value){ .kind = VALUE_UNKNOWN };
	int i = find_slot(machine, address);
	if (i < machine->slot_count)
		return machine->slots[i].value;
	return (struct value){ VALUE_LOADED, address.base, address.offset };
}

void machine_store(struct machine *machine, struct value address, struct value value)
{
	if (!value_is_near(address, REGISTER_SP) && !value_is_near(address, REGISTER_FP))
		return;
	int i = find_slot(machine, address);
	/* A function's scratch values would crowd out the registers that it saves. */
	if (i == machine->slot_count && value.kind != VALUE_UNKNOWN && i < MACHINE_SLOTS)
		machine->slot_count++;
	if (i < machine->slot_count)
		machine->slots[i] = (struct slot){ address, value };
}
