#include <dlfcn.h>
#include <inttypes.h>

#include "harness.h"
#include "symbols/worker/demangle.h"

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

static struct answer ask_at(struct harness *h, const char *library, const char *function)
{
	void *address = dlsym(dlopen(library, RTLD_LAZY | RTLD_NOLOAD), function);
	assert_non_null(address);
	return ask(h, getpid(), stack_at((uint64_t)address));
}

HARNESS_TEST(of_several_aliases_the_public_one_is_shown)
{
	static const char *const names[] = {
		"read",	     "pthread_mutex_lock", "free", "open", "lseek",
		"nanosleep", "pthread_cond_wait"
	};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct answer answer = ask_at(h, "libc.so.6", names[i]);
		assert_string_equal(h->symbols[answer.frames[0]].function, names[i]);
	}
}

HARNESS_TEST(the_vdso_has_names)
{
	if (!dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD))
		skip();
	assert_string_equal(ask_at(h, "linux-vdso.so.1", "__vdso_clock_gettime").user,
			    ";clock_gettime;");
}

/* A function with no symbol, after one that has. */
void before_nameless(void);
__asm__(".text; .type before_nameless, @function; before_nameless: ret; .size before_nameless, 1\n"
	".cfi_startproc; nop; nop; nop; ret; .cfi_endproc");

HARNESS_TEST(a_function_with_no_symbol_is_named_by_its_start)
{
	extern const char __executable_start[];
	uint64_t start = (uint64_t)before_nameless + 1;
	AUTO_FREE char *expected = xasprintf(";symbols_names_test+0x%" PRIx64 ";",
					     start - (uint64_t)__executable_start);
	for (int distance = 0; distance < 4; distance++) {
		struct answer answer = ask(h, getpid(), stack_at(start + distance));
		assert_string_equal(answer.user, expected);
		assert_true(h->symbols[answer.frames[0]].unnamed);
	}
}

static uint64_t kernel_address(const char *wanted)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/kallsyms", "re");
	uint64_t address;
	char name[512];
	while (file && fscanf(file, "%" SCNx64 " %*c %511s%*[^\n]", &address, name) == 2)
		if (strcmp(name, wanted) == 0)
			return address;
	return 0;
}

HARNESS_TEST(kernel_frames_leave_out_the_tracing)
{
	uint64_t addresses[] = { UINT64_MAX - 4096, kernel_address("__traceiter_sched_switch") + 4,
				 kernel_address("schedule") + 4, kernel_address("vfs_read") + 4 };
	struct stack_copy stack = { .kernel_addresses = addresses, .kernel_depth = 4 };
	struct answer answer = ask(h, getpid(), stack);
	assert_int_equal(answer.end, STACK_UNREADABLE);
	assert_string_equal(answer.user, ";");
	bool hidden = !kernel_address("schedule");
	assert_string_equal(answer.kernel, hidden ? ";" : ";vfs_read;schedule;");
	assert_int_equal(strstr(h->notes, "kallsyms") != NULL, hidden);
}

TEST(names_read_as_in_the_source)
{
	static const char *const cases[][2] = {
		{ "_ZN5store5Table6lookupEPKcm", "store::Table::lookup" },
		{ "_ZNK5store5Table4sizeEv.isra.0.cold", "store::Table::size" },
		{ "_Z3maxIiET_S0_S0_", "max<int>" },
		{ "_Z4nameB5cxx11v", "name" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h9f3a6c1e5b7d2480E.llvm.123",
		  "app::main::{{closure}}" },
		{ "_RNvNtCs1234_3app6engine3run", "app::engine::run" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "parse.constprop.0.isra.0", "parse" },
		{ "parse.part.3", "parse" },
		{ "main.cold", "main" },
		{ "main.partition", "main.partition" },
		{ "_ZThn16_N4Both5serveEv", "Both::serve" },
		{ "_ZTv0_n24_N4BothD1Ev", "Both::~Both" },
		{ "_ZTch0_v0_n32_N4Both4copyEv", "Both::copy" },
		{ "_Z5fetchi.resume", "fetch" },
		{ "parse.__part.2", "parse" },
		{ "_Znot_mangled", "_Znot_mangled" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *name = display_name(cases[i][0]);
		assert_string_equal(name, cases[i][1]);
	}
}

/* `A<A<...int...>>::operator<`, where each level has the one within it twice if it `doubles`. */
static char *nested_symbol(int depth, bool doubles)
{
	char *symbol;
	size_t size;
	FILE *out = open_memstream(&symbol, &size);
	fputs("_ZN1AI", out);
	for (int i = 0; i < depth; i++)
		fputs("S_I", out);
	fputc('i', out);
	for (int i = 0; i < depth; i++)
		fprintf(out, doubles && i < depth - 1 ? "ES%c_" : "E",
			"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i % 36]);
	fputs("EltEv", out);
	fclose(out);
	return symbol;
}

TEST(a_long_name_loses_template_arguments_and_not_its_end)
{
	AUTO_FREE char *deep = nested_symbol(300, false), *deep_name = display_name(deep);
	assert_int_equal(strncmp(deep_name, "A<A<A<", 6), 0);
	assert_contains(deep_name, " > >::operator<");

	AUTO_FREE char *wide = nested_symbol(14, true), *wide_name = display_name(wide);
	assert_contains(wide_name, "A<...>");
	assert_contains(wide_name, " > >::operator<");
	assert_in_range(strlen(wide_name), 1, 4096);

	AUTO_FREE char *endless = nested_symbol(36, true), *endless_name = display_name(endless);
	assert_string_equal(endless_name, "A<...>::operator<");
}

int main(int argc, char **argv)
{
	SERVE_IF_WORKER(argc, argv);
	const struct CMUnitTest tests[] = {
		harness_test(frames_have_names_lines_and_inlined_calls),
		harness_test(of_several_aliases_the_public_one_is_shown),
		harness_test(the_vdso_has_names),
		harness_test(a_function_with_no_symbol_is_named_by_its_start),
		harness_test(kernel_frames_leave_out_the_tracing),
		cmocka_unit_test(names_read_as_in_the_source),
		cmocka_unit_test(a_long_name_loses_template_arguments_and_not_its_end),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
