/*
 * The static binary's decoder. Capstone's lists of what an instruction writes have gaps, so this
 * errs towards "written": that can cost a caller, but not invent one.
 */
#include <capstone/capstone.h>

#include "base/containers.h"
#include "symbols/worker/instruction_x86_64.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R11 = 11,
	GENERAL_REGISTERS = 16
};

#define LETTERED(x)                                                                                \
	{                                                                                          \
		X86_REG_R##x##X, X86_REG_E##x##X, X86_REG_##x##X, X86_REG_##x##L, X86_REG_##x##H   \
	}
#define POINTER(x)                                                                                 \
	{                                                                                          \
		X86_REG_R##x, X86_REG_E##x, X86_REG_##x, X86_REG_##x##L                            \
	}
#define NUMBERED(n)                                                                                \
	{                                                                                          \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B                    \
	}

/* In DWARF's order: each whole register, then its parts. */
static const x86_reg registers[GENERAL_REGISTERS][5] = {
	LETTERED(A),  LETTERED(D),  LETTERED(C),  LETTERED(B),	POINTER(SI),  POINTER(DI),
	POINTER(BP),  POINTER(SP),  NUMBERED(8),  NUMBERED(9),	NUMBERED(10), NUMBERED(11),
	NUMBERED(12), NUMBERED(13), NUMBERED(14), NUMBERED(15),
};

static int number_of(x86_reg name, size_t parts)
{
	for (size_t part = 0; name && part < parts; part++)
		for (int number = 0; number < GENERAL_REGISTERS; number++)
			if (registers[number][part] == name)
				return number;
	return name == X86_REG_RIP ? BASE_RIP : BASE_OTHER;
}

static struct operand operand_of(const cs_x86_op *from)
{
	struct operand operand = { .is_word = from->size == 8,
				   .is_written = from->access & CS_AC_WRITE };
	if (from->type == X86_OP_REG) {
		operand.number = number_of(from->reg, COUNT_OF(*registers));
		operand.kind = operand.number >= 0 ? OPERAND_REGISTER : OPERAND_OTHER;
	} else if (from->type == X86_OP_MEM) {
		operand.kind = OPERAND_MEMORY;
		operand.number = from->mem.index ? BASE_OTHER : number_of(from->mem.base, 1);
		operand.constant = from->mem.disp;
	} else if (from->type == X86_OP_IMM) {
		operand.kind = OPERAND_CONSTANT;
		operand.constant = from->imm;
	}
	return operand;
}

#define BIT(name) (1u << (name))

static const struct traits {
	uint8_t operation;
	bool only_reads;    /* its first operand, which any other is taken to write */
	bool writes_second; /* operand */
	uint16_t writes;    /* registers that it implies */
} traits[X86_INS_ENDING] = {
	[X86_INS_NOP] = { .operation = OPERATION_NOP },
	[X86_INS_INT3] = { .operation = OPERATION_TRAP },
	[X86_INS_UD2] = { .operation = OPERATION_TRAP },
#if CS_API_MAJOR < 5
	[X86_INS_UD2B] = { .operation = OPERATION_TRAP },
#else
	[X86_INS_UD1] = { .operation = OPERATION_TRAP },
#endif
	[X86_INS_HLT] = { .operation = OPERATION_TRAP },
	[X86_INS_PUSH] = { .operation = OPERATION_PUSH },
	[X86_INS_PUSHFQ] = { .operation = OPERATION_PUSH },
	[X86_INS_POP] = { .operation = OPERATION_POP },
	[X86_INS_POPFQ] = { .operation = OPERATION_POP },
	[X86_INS_LEAVE] = { .operation = OPERATION_LEAVE },
	[X86_INS_MOV] = { .operation = OPERATION_MOV },
	[X86_INS_MOVABS] = { .operation = OPERATION_MOV },
	[X86_INS_LEA] = { .operation = OPERATION_LEA },
	[X86_INS_ADD] = { .operation = OPERATION_ADD },
	[X86_INS_SUB] = { .operation = OPERATION_SUB },
	[X86_INS_CALL] = { .operation = OPERATION_CALL },
	[X86_INS_LCALL] = { .operation = OPERATION_CALL },
	[X86_INS_JMP] = { .operation = OPERATION_JUMP },
	[X86_INS_LJMP] = { .operation = OPERATION_JUMP },
	[X86_INS_RET] = { .operation = OPERATION_RETURN },
	[X86_INS_CMP] = { .only_reads = true },
	[X86_INS_TEST] = { .only_reads = true },
	[X86_INS_BT] = { .only_reads = true },
	[X86_INS_XCHG] = { .writes_second = true },
	[X86_INS_XADD] = { .writes_second = true },
	[X86_INS_MULX] = { .writes_second = true },
	[X86_INS_CMPXCHG] = { .writes = BIT(RAX) },
	[X86_INS_XLATB] = { .writes = BIT(RAX) },
	[X86_INS_XBEGIN] = { .writes = BIT(RAX) },
	[X86_INS_XABORT] = { .writes = BIT(RAX) },
	[X86_INS_SYSCALL] = { .writes = BIT(RAX) | BIT(RCX) | BIT(R11) },
	[X86_INS_ENTER] = { .writes = BIT(RBP) | BIT(RSP) },
};

static void add_writes(const cs_insn *is, struct instruction *instruction)
{
	const struct traits *known = &traits[is->id];
	instruction->operands[0].is_written = !known->only_reads;
	instruction->operands[1].is_written |= known->writes_second;
	unsigned writes = known->writes;
	for (int i = 0; i < is->detail->regs_write_count; i++) {
		int number = number_of(is->detail->regs_write[i], COUNT_OF(*registers));
		writes |= number >= 0 ? BIT(number) : 0;
	}
	for (int number = 0; number < GENERAL_REGISTERS; number++)
		if (writes & BIT(number) && instruction->operand_count < INSTRUCTION_OPERANDS)
			instruction->operands[instruction->operand_count++] =
				(struct operand){ OPERAND_REGISTER, number, .is_written = true,
						  .is_implied = true };
}

/* A handle builds its tables on first use, which costs far more than an instruction: it is kept. */
static csh decoder(void)
{
	static _Thread_local csh handle;
	if (!handle && cs_open(CS_ARCH_X86, CS_MODE_64, &handle) == CS_ERR_OK)
		cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	return handle;
}

bool instruction_decode(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
	csh handle = decoder();
	cs_detail detail = { 0 };
	cs_insn is = { .detail = &detail };
	if (!cs_disasm_iter(handle, &bytes, &size, &(uint64_t){ 0 }, &is))
		return false;
	*instruction = (struct instruction){ .operation = traits[is.id].operation,
					     .length = is.size,
					     .operand_count = detail.x86.op_count };
	for (int i = 0; i < detail.x86.op_count; i++)
		instruction->operands[i] = operand_of(&detail.x86.operands[i]);
	bool leaves = cs_insn_group(handle, &is, CS_GRP_JUMP) ||
		      cs_insn_group(handle, &is, CS_GRP_CALL) ||
		      cs_insn_group(handle, &is, CS_GRP_BRANCH_RELATIVE);
	instruction->is_direct = leaves && instruction->operands[0].kind == OPERAND_CONSTANT;
	if (instruction->is_direct)
		instruction->distance = instruction->operands[0].constant - is.size;
	if (instruction->operation)
		return true;
	add_writes(&is, instruction);
	/* Far returns, and those from interrupts, are not followed. */
	return !cs_insn_group(handle, &is, CS_GRP_RET) && !cs_insn_group(handle, &is, CS_GRP_IRET);
}
