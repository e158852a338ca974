#include <Zydis/Zydis.h>

#include "base/containers.h"
#include "symbols/worker/instruction_x86_64.h"

_Static_assert(ZYDIS_MAX_OPERAND_COUNT <= INSTRUCTION_OPERANDS, "too few operands");

/* DWARF's number for a whole general register. */
static int number_of(ZydisRegister name)
{
	static const int numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	size_t index = (size_t)name - ZYDIS_REGISTER_RAX;
	if (name == ZYDIS_REGISTER_RIP)
		return BASE_RIP;
	return index < COUNT_OF(numbers) ? numbers[index] : BASE_OTHER;
}

static struct operand operand_of(const ZydisDecodedOperand *from)
{
	struct operand operand = {
		.is_word = from->size == 64,
		.is_written = from->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
		.is_implied = from->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN,
	};
	if (from->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		operand.number = number_of(ZydisRegisterGetLargestEnclosing(
			ZYDIS_MACHINE_MODE_LONG_64, from->reg.value));
		operand.kind = operand.number >= 0 ? OPERAND_REGISTER : OPERAND_OTHER;
	} else if (from->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		operand.kind = OPERAND_MEMORY;
		operand.number = from->mem.index ? BASE_OTHER : number_of(from->mem.base);
		operand.constant = from->mem.disp.value;
	} else if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		operand.kind = OPERAND_CONSTANT;
		operand.constant = from->imm.value.s;
	}
	return operand;
}

static enum operation operation_of(const ZydisDecodedInstruction *is)
{
	static const uint8_t operations[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
		[ZYDIS_MNEMONIC_NOP] = OPERATION_NOP,	  [ZYDIS_MNEMONIC_INT3] = OPERATION_TRAP,
		[ZYDIS_MNEMONIC_UD1] = OPERATION_TRAP,	  [ZYDIS_MNEMONIC_UD2] = OPERATION_TRAP,
		[ZYDIS_MNEMONIC_HLT] = OPERATION_TRAP,	  [ZYDIS_MNEMONIC_PUSH] = OPERATION_PUSH,
		[ZYDIS_MNEMONIC_PUSHFQ] = OPERATION_PUSH, [ZYDIS_MNEMONIC_POP] = OPERATION_POP,
		[ZYDIS_MNEMONIC_POPFQ] = OPERATION_POP,	  [ZYDIS_MNEMONIC_LEAVE] = OPERATION_LEAVE,
		[ZYDIS_MNEMONIC_MOV] = OPERATION_MOV,	  [ZYDIS_MNEMONIC_LEA] = OPERATION_LEA,
		[ZYDIS_MNEMONIC_ADD] = OPERATION_ADD,	  [ZYDIS_MNEMONIC_SUB] = OPERATION_SUB,
		[ZYDIS_MNEMONIC_CALL] = OPERATION_CALL,	  [ZYDIS_MNEMONIC_JMP] = OPERATION_JUMP,
	};
	return is->meta.category == ZYDIS_CATEGORY_RET ? OPERATION_RETURN
						       : operations[is->mnemonic];
}

bool instruction_decode(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction is;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &is, operands)))
		return false;
	*instruction = (struct instruction){
		.operation = operation_of(&is),
		.length = is.length,
		.is_direct = is.raw.imm[0].is_relative,
		.distance = is.raw.imm[0].is_relative ? is.raw.imm[0].value.s : 0,
	};
	/* What the others imply is part of their operation. */
	instruction->operand_count =
		instruction->operation ? is.operand_count_visible : is.operand_count;
	for (int i = 0; i < instruction->operand_count; i++)
		instruction->operands[i] = operand_of(&operands[i]);
	return true;
}
