/*
 * What machine_x86_64.c needs to know of an instruction. Zydis decodes it, except in the static
 * binary, where Capstone does: Debian has no static Zydis.
 */
#pragma once
#include "symbols/worker/machine.h"

enum operation {
	OPERATION_OTHER, /* only what it writes is known */
	OPERATION_NOP,
	OPERATION_TRAP,
	OPERATION_PUSH,
	OPERATION_POP,
	OPERATION_LEAVE,
	OPERATION_MOV,
	OPERATION_LEA,
	OPERATION_ADD,
	OPERATION_SUB,
	OPERATION_CALL,
	OPERATION_JUMP,
	OPERATION_RETURN,
};

enum operand_kind {
	OPERAND_OTHER,
	OPERAND_REGISTER, /* a general one, or a part of it */
	OPERAND_MEMORY,
	OPERAND_CONSTANT,
};

enum {
	INSTRUCTION_OPERANDS = 10,
	BASE_OTHER = -1, /* an address that is not one register plus a constant */
	BASE_RIP = -2,
};

struct operand {
	enum operand_kind kind;
	int number;	  /* DWARF's, of the register or of the address's base */
	int64_t constant; /* or the address's displacement */
	bool is_word;	  /* 64 bits wide */
	bool is_written;  /* a decoder that is in doubt says yes */
	bool is_implied;
};

struct instruction {
	enum operation operation;
	int length, operand_count;
	bool is_direct; /* it leads `distance` bytes past its end */
	int64_t distance;
	/* The destination is first, and those that it implies are last. */
	struct operand operands[INSTRUCTION_OPERANDS];
};

/* False if the bytes are no instruction that the decoder knows. */
bool instruction_decode(const uint8_t *bytes, size_t size, struct instruction *instruction);
