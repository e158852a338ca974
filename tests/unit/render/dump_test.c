#include "render/reports/stacks.h"

#include "base/containers.h"
#include "render/capture.h"

#define DUMP AUTO(dump_deinit) struct dump

static struct dump dump_of(uint32_t rounds)
{
	struct dump dump = { .pid = 100, .rounds = rounds };
	dictionary_init(&dump.dictionary);
	return dump;
}

/* Calls are separated by spaces, root first. */
static stack_id extend(struct dump *dump, stack_id stack, const char *calls)
{
	AUTO_FREE char *copy = xstrdup(calls);
	for (char *rest = copy; rest;) {
		struct frame frame = { .function = dictionary_add_string(&dump->dictionary,
									 strsep(&rest, " ")) };
		stack = dictionary_add_call(&dump->dictionary, stack,
					    dictionary_add(&dump->dictionary, TABLE_FRAME, &frame));
	}
	return stack;
}

static struct activity blocked(struct dump *dump, enum wait_kind kind, const char *calls)
{
	return (struct activity){ .stack = extend(dump, 0, calls),
				  .state = STATE_BLOCKED,
				  .kind = kind };
}

/* The first thread of a dump is its main one. */
static void add_threads(struct dump *dump, int count, struct activity activity, uint32_t rounds)
{
	while (count--) {
		struct thread_activity key = { .activity = activity,
					       .thread = arrlen(dump->threads) };
		struct dumped_thread thread = { .tid = dump->pid + key.thread,
						.name = dictionary_add_string(&dump->dictionary,
									      "worker") };
		arrput(dump->threads, thread);
		hmput(dump->counts, key, rounds);
	}
}

TEST(what_may_be_the_trouble_comes_first)
{
	DUMP dump = dump_of(1);
	add_threads(&dump, 1, blocked(&dump, KIND_CHILD, "fifth"), 1);
	add_threads(&dump, 50, blocked(&dump, KIND_CONDITION, "seventh"), 1);
	add_threads(&dump, 1, blocked(&dump, KIND_NETWORK, "sixth"), 1);
	add_threads(&dump, 90, blocked(&dump, KIND_LOCK, "fourth"), 1);
	struct activity stuck = blocked(&dump, KIND_DISK, "third");
	stuck.is_uninterruptible = true;
	add_threads(&dump, 1, stuck, 1);
	add_threads(
		&dump, 2,
		(struct activity){ .stack = extend(&dump, 0, "second"), .state = STATE_RUNNABLE },
		1);
	add_threads(&dump, 1, (struct activity){ .stack = extend(&dump, 0, "leading") }, 1);

	AUTO_FREE char *text = CAPTURE(render_dump_text(&screen, &dump, false));
	const char *const order[] = { "leading", "second", "(disk, uninterruptible)",
				      "third",	 "fourth", "100 (main)",
				      "fifth",	 "sixth",  "seventh" };
	const char *rest = text;
	for (size_t i = 0; i < COUNT_OF(order); i++) {
		assert_has(rest, order[i]);
		rest = strstr(rest, order[i]);
	}
	assert_has(text, "1 running, 2 waiting for a CPU, 143 blocked.");
}

TEST(the_runtime_shows_only_what_the_program_called)
{
	DUMP dump = dump_of(1);
	add_threads(
		&dump, 1,
		blocked(&dump, KIND_LOCK, "_start main walk walk walk pthread_mutex_lock __wait"),
		1);
	add_threads(&dump, 1, blocked(&dump, KIND_OTHER, "start_thread __timer_helper"), 1);
	AUTO_FREE char *text = CAPTURE(render_dump_text(&screen, &dump, false));
	assert_has(text, "(main)\n    pthread_mutex_lock\n    walk (3 times)\n    main\n\n");
	assert_has(text, "    __timer_helper\n    start_thread\n");
	AUTO_FREE char *full = CAPTURE(render_dump_text(&screen, &dump, true));
	assert_has(full, "    __wait\n    pthread_mutex_lock\n    walk\n    walk\n");
}

TEST(a_deep_stack_loses_its_middle_and_fits)
{
	DUMP dump = dump_of(1);
	struct activity activity = blocked(&dump, KIND_SLEEP, "outermost");
	for (int i = 0; i < 50; i++)
		activity.stack = extend(&dump, activity.stack, "ping pong");
	AUTO_FREE char *name = xasprintf("innermost\033%0200d", 0);
	activity.stack = extend(&dump, activity.stack, name);
	add_threads(&dump, 1, activity, 1);
	AUTO_FREE char *text = CAPTURE(render_dump_text(&screen, &dump, false));
	assert_has(text, "innermost");
	assert_has(text, "(66 more; --full shows them)");
	assert_has(text, "outermost");
	assert_plain(text);
}

TEST(rounds_show_what_recurs)
{
	DUMP dump = dump_of(10);
	add_threads(&dump, 1, blocked(&dump, KIND_POLL, "serve"), 7);
	add_threads(&dump, 4, blocked(&dump, KIND_PIPE, "listen_to"), 5);
	add_threads(&dump, 1, blocked(&dump, KIND_LOCK, "hang"), 10);
	arrlast(dump.threads).never_moved = true;
	for (char name[] = "rare0"; name[4] < '8'; name[4]++)
		add_threads(&dump, 1, blocked(&dump, KIND_DISK, name), 1);
	dump.end = DUMP_TARGET_EXITED;
	AUTO_FREE char *text = CAPTURE(render_dump_text(&screen, &dump, false));
	assert_has(text, "1 thread blocked (poll) in 7 of 10 rounds");
	assert_has(text, "4 threads blocked (pipe), 2.0 at a time");
	assert_has(text, "1 thread blocked (lock), never moved");
	assert_has(text, "3 more stacks were seen only once");
	assert_has(text, "partial: the process exited after 10 rounds");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_may_be_the_trouble_comes_first),
		cmocka_unit_test(the_runtime_shows_only_what_the_program_called),
		cmocka_unit_test(a_deep_stack_loses_its_middle_and_fits),
		cmocka_unit_test(rounds_show_what_recurs),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
