/* Reads arm64's instructions, which are all one word. */
#pragma once
#include <string.h>

#include "symbols/worker/elf_file.h"

enum {
	INSTRUCTION_BYTES = 4
};

#define NOP 0xd503201fU

/* `distance` is in bytes. Outside the code it is 0, which is no instruction. */
static inline uint32_t instruction_at(struct code code, int64_t distance)
{
	uint32_t word = 0;
	if (distance >= -(int64_t)code.before &&
	    distance + INSTRUCTION_BYTES <= (int64_t)code.after)
		memcpy(&word, code.at + distance, sizeof word);
	return word;
}

static inline uint32_t bits(uint32_t word, int lowest, int count)
{
	return word >> lowest & ((1U << count) - 1);
}

static inline int64_t signed_bits(uint32_t word, int lowest, int count)
{
	int64_t sign = INT64_C(1) << (count - 1);
	return (bits(word, lowest, count) ^ sign) - sign;
}

static inline bool is_jump(uint32_t word)
{
	return (word & 0xfc000000) == 0x14000000;
}

/* bl, blr, and the forms of blr that authenticate their target. */
static inline bool is_call(uint32_t word)
{
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}
