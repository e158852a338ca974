/* The C library has both instructions and CFI, so each trace of it has a known answer. */
#include <dlfcn.h>
#include <fcntl.h>

#include "base/containers.h"
#include "symbols/worker/binary.h"
#include "symbols/worker/deduce.h"
#include "symbols/worker/function_bounds.h"
#include "symbols/worker/trace.h"
#include "unit.h"

enum {
	EVERY_NTH_INSTRUCTION = 23
};

struct score {
	int asked, right, wrong;
};

static void mark(struct score *score, const struct rule *cfi, const struct traced_frame *frame)
{
	struct value cfa = frame->registers[REGISTER_SP];
	if (cfa.base != cfi->cfa_register)
		return;
	if (cfa.offset == cfi->cfa_offset)
		score->right++;
	else
		score->wrong++;
}

static void try_function(struct binary *libc, const struct range *function, struct score *score)
{
	uint64_t address;
	assert_true(elf_file_address(&libc->file, function->start, &address));
	assert_int_equal(address, function->start);
	struct code code = elf_file_code(&libc->file, function->start);
	struct machine machine;
	machine_init(&machine, 0);
	enum flow flow = FLOW_NEXT;
	for (int count = (int)(address % EVERY_NTH_INSTRUCTION);
	     function->start + machine.position < function->end; count++) {
		uint64_t offset = function->start + machine.position;
		bool follows_call = flow == FLOW_CALL;
		/* Padding follows the other kinds, and never runs. */
		bool is_reached = follows_call || flow == FLOW_NEXT || flow == FLOW_BRANCH;
		if (is_reached && count % EVERY_NTH_INSTRUCTION == 0) {
			const struct rule *cfi = find_rule(
				libc, follows_call ? (offset - 1) | PLACE_IS_PAST : offset);
			struct traced_frame frame;
			score->asked++;
			if (cfi->kind == RULE_STEP && !cfi->cfa_expression &&
			    trace_to_return(elf_file_code(&libc->file, offset), follows_call,
					    &frame))
				mark(score, cfi, &frame);
		}
		int64_t target, before = machine.position;
		flow = machine_step(&machine, code, &target);
		if (machine.position == before)
			break;
	}
}

static void traces_agree_with_cfi(void **state)
{
	(void)state;
	Dl_info info;
	assert_true(dladdr((void *)getppid, &info));
	struct binary *libc =
		binary_create(NULL, 1, info.dli_fname, ACCESS_ALL, open(info.dli_fname, O_RDONLY));
	binary_enter(libc);
	AUTO_ARRAY struct range *functions = functions_of_eh_frame(&libc->file);
	struct score score = { 0 };
	array_each(function, functions)
		try_function(libc, function, &score);
	binary_destroy(libc);
	print_message("%d places, %d right, %d wrong\n", score.asked, score.right, score.wrong);
	assert_true(score.right > score.asked * 0.9);
	/* The CFI of some assembly, such as __mpn_addmul_1, leaves out its pushes. */
	assert_true(score.wrong < score.asked / 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(traces_agree_with_cfi) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
