#include "capture/bpf/saved_registers.h"

#include <string.h>

#include "capture/observations.h"

void registers_from_saved(const struct saved_registers *saved, struct stack_copy *stack)
{
	const struct saved_registers *r = saved;
	const uint64_t by_dwarf_number[REGISTER_COUNT] = { r->ax,  r->dx,  r->cx,  r->bx,  r->si,
							   r->di,  r->bp,  r->sp,  r->r8,  r->r9,
							   r->r10, r->r11, r->r12, r->r13, r->r14,
							   r->r15, r->ip };
	memcpy(stack->registers, by_dwarf_number, sizeof stack->registers);
	stack->known_registers = ALL_REGISTERS;
	/* The instruction saves its return address in rcx; a signal or an exec changes pc alone. */
	stack->in_system_call = (int64_t)r->system_call != NO_SYSTEM_CALL && r->cx == r->ip;
	if ((uint16_t)r->cs == USER_CODE_SEGMENT_32) {
		stack->known_registers = SP_AND_PC;
		stack->in_system_call = (int64_t)r->system_call != NO_SYSTEM_CALL;
	}
}
