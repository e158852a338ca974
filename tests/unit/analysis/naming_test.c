#include "analysis/profile/processes.h"
#include "analysis/scene.h"

#define LIBC "/usr/lib/x86_64-linux-gnu/libc.so.6!"
#define LIBPQ "/usr/lib/x86_64-linux-gnu/libpq.so.5!"

/* Expects "FUNCTION:LINE CALLEE ANCHOR". */
static void assert_site(enum thread_state state, const char *frames, const char *expected)
{
	SCENE scene;
	scene_init(&scene);
	stack_id stack = user_stack(&scene, frames);
	const struct dictionary *names = &scene.dictionary;
	AUTO(sites_deinit) struct sites sites;
	sites_init(&sites, names);
	struct site site = sites_find(&sites, stack, state);
	AUTO_FREE char *actual =
		xasprintf("%s:%u %s %s", dictionary_text(names, names->frames[site.frame].function),
			  names->frames[site.frame].line,
			  dictionary_text(names, names->frames[site.callee].function),
			  dictionary_text(names, names->frames[site.anchor].function));
	assert_string_equal(actual, expected);
}

TEST(libc_and_helpers_from_headers_are_passed_over)
{
	assert_site(STATE_BLOCKED,
		    "main@a.c:9>nap@a.c:65>^sleep_for@a.h:3>" LIBC "doze>" LIBC "deeper",
		    "nap:65 doze ");
	assert_site(STATE_RUNNING, "main@a.c:9>^parse@a.c:20>^min@a.h:3", "parse:20  ");
}

TEST(a_library_names_its_work_but_not_its_waits)
{
	const char *frames = "main>query@a.c:7>" LIBPQ "PQexec>" LIBPQ "pqWait>" LIBC "poll";
	assert_site(STATE_BLOCKED, frames, "query:7 PQexec ");
	assert_site(STATE_RUNNING, frames, "pqWait:0 poll ");
}

TEST(static_runtimes_are_known_by_name_or_path)
{
	assert_site(STATE_BLOCKED, "_start>take>pthread_mutex_lock>__lll_lock_wait",
		    "take:0 pthread_mutex_lock ");
	assert_site(STATE_BLOCKED, "take>lock@/usr/include/c++/12/mutex:1", "take:0 lock ");
	assert_site(STATE_BLOCKED, "app::take>std::thread::sleep",
		    "app::take:0 std::thread::sleep ");
	assert_site(STATE_BLOCKED, "main.take>runtime.futex", "main.take:0 runtime.futex ");
}

TEST(what_a_static_libc_calls_is_its_own_unless_it_has_source)
{
	assert_site(STATE_RUNNING, "main@a.c:9>show@a.c:5>snprintf>printf_core>fmt_fp",
		    "show:5 snprintf ");
	assert_site(STATE_RUNNING, "main@a.c:9>qsort>sift>compare@a.c:2", "compare:2  ");
	assert_site(STATE_RUNNING, "main>qsort>sift>compare", "compare:0  ");
}

TEST(an_unnamed_frame_gets_its_named_caller)
{
	assert_site(STATE_BLOCKED, "main>loop>app+0x10>app+0x20>" LIBC "epoll_wait",
		    "app+0x20:0 epoll_wait loop");
}

TEST(a_stack_that_is_all_runtime_goes_by_its_leaf)
{
	assert_site(STATE_RUNNING, "_start>" LIBC "exit>" LIBC "flush", "flush:0  ");
}

static void assert_label(const char *command, const char *expected)
{
	SCENE scene;
	scene_init(&scene);
	scene_thread(&scene, 1, 1, "", command);
	AUTO_FREE char *label = process_label(&scene.dictionary, 1);
	assert_string_equal(label, expected);
}

TEST(long_commands_are_labelled_by_their_file)
{
	assert_label("/usr/bin/sort -o out in", "sort -o out in");
	assert_label("/usr/lib/gcc/cc1 -quiet -I src -MD obj/parse.d src/parse.c -dumpbase-ext .c "
		     "-o /tmp/ccAbC123.s",
		     "cc1 parse.c");
	assert_label("as --gdwarf-5 --64 -o obj/parse.o /tmp/ccAbC123.s", "as parse.o");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(libc_and_helpers_from_headers_are_passed_over),
		cmocka_unit_test(a_library_names_its_work_but_not_its_waits),
		cmocka_unit_test(static_runtimes_are_known_by_name_or_path),
		cmocka_unit_test(an_unnamed_frame_gets_its_named_caller),
		cmocka_unit_test(a_stack_that_is_all_runtime_goes_by_its_leaf),
		cmocka_unit_test(long_commands_are_labelled_by_their_file),
		cmocka_unit_test(what_a_static_libc_calls_is_its_own_unless_it_has_source),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
