#include "analysis/scene.h"

static struct profile *recurse(struct scene *scene)
{
	scene_init(scene);
	thread_id thread = scene_thread(scene, 1, 1, "app", "app");
	add_span(scene, span_of(thread, 0, 60, 0, 40));
	add_ticks(scene, thread, 0, 10, user_stack(scene, "main>walk>visit>walk"));
	add_ticks(scene, thread, 20, 15, user_stack(scene, "main>check>walk>hash"));
	add_ticks(scene, thread, 50, 5, user_stack(scene, "main"));
	add_wait(scene, thread, 60, 40, KIND_DISK, "main>walk>walk>read");
	return scene_finish(scene, 100);
}

static double self_of(const struct profile *profile, const char *name)
{
	return find_function(profile, profile_functions(profile), name).self_ns;
}

TEST(recursion_counts_once)
{
	SCENE scene;
	struct profile *profile = recurse(&scene);
	assert_ms(total_of(profile, "main"), 100);
	assert_ms(total_of(profile, "walk"), 90);
	assert_ms(self_of(profile, "walk"), 20);
}

TEST(a_wait_is_self_time_of_its_innermost_user_frame)
{
	SCENE scene;
	struct profile *profile = recurse(&scene);
	assert_ms(self_of(profile, "read"), 40);
	assert_ms(self_of(profile, "schedule_[k]"), 0);
	assert_ms(total_of(profile, "schedule_[k]"), 40);
}

static double among(const struct profile *profile, struct function_row *rows, const char *name)
{
	struct function_row row = find_function(profile, rows, name);
	return times_total_ns(&row.times);
}

TEST(callers_and_callees_each_add_up)
{
	SCENE scene;
	recurse(&scene);
	arrput(scene.filter.functions, "walk");
	struct profile *profile = scene_profile(&scene);
	assert_ms(among(profile, profile_callers(profile), "main"), 60);
	assert_ms(among(profile, profile_callers(profile), "check"), 30);
	assert_ms(among(profile, profile_callees(profile), "read"), 40);
	assert_ms(among(profile, profile_callees(profile), "hash"), 30);
	assert_ms(among(profile, profile_callees(profile), ""), 20);
}

TEST(a_short_table_has_the_leaders_by_total_and_by_self)
{
	SCENE scene;
	struct profile *profile = recurse(&scene);
	struct function_row *rows = profile_functions(profile);
	assert_int_equal(keep_telling_functions(profile, rows, 2), 6);
	assert_int_equal(arrlen(rows), 2);
	assert_ms(times_total_ns(&rows[0].times), 100);
	assert_ms(among(profile, rows, "read"), 40);
}

TEST(many_threads_with_deep_stacks)
{
	SCENE scene;
	scene_init(&scene);
	stack_id stack = user_stack(&scene, "main");
	for (int i = 0; i < 16000; i++) {
		stack = scene_stack(&scene, stack, i % 2 ? "odd" : "even", FRAME_NATIVE);
		if (i < 6000)
			continue;
		thread_id thread = scene_thread(&scene, 1, i, "app", "app");
		add_span(&scene, span_of(thread, 0, 2, 0, 0));
		add_ticks(&scene, thread, 0, 1, stack);
	}
	struct profile *profile = scene_finish(&scene, 2);
	assert_ms(total_of(profile, "odd"), 20000);
	assert_ms(self_of(profile, "odd"), 10000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recursion_counts_once),
		cmocka_unit_test(a_wait_is_self_time_of_its_innermost_user_frame),
		cmocka_unit_test(callers_and_callees_each_add_up),
		cmocka_unit_test(a_short_table_has_the_leaders_by_total_and_by_self),
		cmocka_unit_test(many_threads_with_deep_stacks),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
