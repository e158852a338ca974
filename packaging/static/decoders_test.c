/* Capstone may know less than Zydis of real code, but nothing else. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include "symbols/worker/binary.h"
#include "symbols/worker/instruction_x86_64.h"

bool capstone_decode(const uint8_t *bytes, size_t size, struct instruction *instruction);

static bool is_same_place(const struct operand *a, const struct operand *b)
{
	return a->kind == b->kind && a->number == b->number && a->constant == b->constant;
}

static bool can_be_followed(const struct operand *operand)
{
	return operand->kind == OPERAND_REGISTER ||
	       (operand->kind == OPERAND_MEMORY && operand->number >= 0);
}

static bool writes(const struct instruction *instruction, const struct operand *place)
{
	for (int i = 0; i < instruction->operand_count; i++)
		if (instruction->operands[i].is_written &&
		    is_same_place(&instruction->operands[i], place))
			return true;
	return false;
}

static bool agrees(const struct instruction *right, const struct instruction *other)
{
	if (right->length != other->length || right->operation != other->operation ||
	    right->is_direct != other->is_direct || right->distance != other->distance)
		return false;
	if (right->operation == OPERATION_NOP || right->is_direct)
		return true;
	for (int i = 0; i < right->operand_count; i++) {
		const struct operand *a = &right->operands[i], *b = &other->operands[i];
		bool is_added =
			a->kind == OPERAND_CONSTANT && right->operands[0].is_word &&
			(right->operation == OPERATION_ADD || right->operation == OPERATION_SUB);
		bool misses_write = can_be_followed(a) && a->is_written && !writes(other, a);
		bool differs = ((can_be_followed(a) || is_added) && !is_same_place(a, b)) ||
			       (a->kind == OPERAND_REGISTER && a->is_word != b->is_word);
		if (right->operation ? differs : misses_write)
			return false;
	}
	return true;
}

static void decoders_agree_on_libc(void **state)
{
	(void)state;
	Dl_info info;
	assert_true(dladdr((void *)getppid, &info));
	struct binary *libc =
		binary_create(NULL, 1, info.dli_fname, ACCESS_ALL, open(info.dli_fname, O_RDONLY));
	binary_enter(libc);
	GElf_Shdr text;
	assert_non_null(elf_file_section(&libc->file, ".text", &text));
	const uint8_t *code = elf_file_code(&libc->file, text.sh_offset).at;
	int count = 0, unknown = 0, wrong = 0;
	struct instruction right, other;
	for (size_t at = 0; instruction_decode(code + at, text.sh_size - at, &right);
	     at += right.length, count++) {
		if (!capstone_decode(code + at, text.sh_size - at, &other))
			unknown++;
		else if (!agrees(&right, &other) && wrong++ < 200)
			print_message("they differ at %zx\n", text.sh_addr + at);
	}
	binary_destroy(libc);
	print_message("%d instructions, %d unknown, %d wrong\n", count, unknown, wrong);
	assert_true(count > 100000);
	assert_true(unknown < count / 50);
	assert_int_equal(wrong, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(decoders_agree_on_libc) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
