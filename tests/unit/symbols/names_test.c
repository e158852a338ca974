#include "harness.h"

static inline __attribute__((always_inline)) struct stack_copy inlined_helper(int *line)
{
	*line = __LINE__ + 1;
	struct stack_copy stack = capture_stack();
	STAY_ON_STACK();
	return stack;
}

NOT_INLINED static struct stack_copy outer_function(int *line)
{
	return inlined_helper(line);
}

HARNESS_TEST(frames_have_names_lines_and_inlined_calls)
{
	int line;
	struct answer answer = ask(h, getpid(), outer_function(&line));
	assert_int_equal(answer.end, STACK_WHOLE);
	assert_contains(answer.user, ";_start;__libc_start_main;");
	assert_contains(answer.user, ";outer_function;inlined_helper;capture_stack;");

	const struct symbol *helper = &h->symbols[answer.frames[arrlen(answer.frames) - 2]];
	const struct symbol *outer = &h->symbols[answer.frames[arrlen(answer.frames) - 3]];
	assert_true(helper->inlined && !outer->inlined);
	assert_int_equal(helper->line, line);
	assert_int_equal(outer->line, line + 7);
	assert_contains(helper->file, "/names_test.c");
	assert_contains(helper->module_path, "/symbols_names_test");
	assert_int_equal(strlen(helper->build_id), 40);
}

int main(int argc, char **argv)
{
	SERVE_IF_WORKER(argc, argv);
	const struct CMUnitTest tests[] = {
		harness_test(frames_have_names_lines_and_inlined_calls),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
