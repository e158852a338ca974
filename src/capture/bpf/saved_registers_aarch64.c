#include "capture/bpf/saved_registers.h"

#include <string.h>

#include "capture/observations.h"

void registers_from_saved(const struct saved_registers *saved, struct stack_copy *stack)
{
	memcpy(stack->registers, saved, sizeof stack->registers);
	stack->known_registers = saved->state & STATE_IS_32_BIT ? SP_AND_PC : ALL_REGISTERS;
	/* The call's number is in x8, until an exec clears the registers. */
	stack->in_system_call =
		saved->system_call != NO_SYSTEM_CALL && (int32_t)saved->x[8] == saved->system_call;
}
