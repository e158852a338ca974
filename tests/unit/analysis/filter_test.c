#include "analysis/scene.h"

static void begin(struct scene *scene)
{
	scene_init(scene);
	thread_id first = scene_thread(scene, 1, 1, "app", "app");
	add_span(scene, span_of(first, 0, 20, 0, 80));
	add_ticks(scene, first, 0, 10, user_stack(scene, "main>operator[]"));
	add_wait(scene, first, 20, 70, KIND_NETWORK, "main>fetch");
	add_wait(scene, first, 90, 10, KIND_LOCK, "main>lock");

	thread_id second = scene_thread(scene, 2, 3, "worker-1", "worker");
	add_span(scene, span_of(second, 0, 0, 0, 50));
	add_sample(scene, (struct sample){ .thread = second,
					   .state = STATE_BLOCKED,
					   .start_ns = SCENE_START_NS,
					   .duration_ns = from_ms(45),
					   .user_stack = user_stack(scene, "serve"),
					   .kind = KIND_DISK,
					   .object = scene_text(scene, "/var/db/wal") });
	scene_finish(scene, 100);
}

static double selected_ns(struct scene *scene)
{
	return times_total_ns(&scene_profile(scene)->times);
}

TEST(threads_go_by_glob_or_tid_and_repeats_mean_either)
{
	SCENE scene;
	begin(&scene);
	arrput(scene.filter.threads, "work");
	assert_ms(selected_ns(&scene), 0);
	arrput(scene.filter.threads, "work*");
	assert_ms(selected_ns(&scene), 50);
	arrput(scene.filter.threads, "1");
	assert_ms(selected_ns(&scene), 150);
}

TEST(either_pid_selects_a_process)
{
	SCENE scene;
	begin(&scene);
	arrput(scene.filter.pids, 1002);
	assert_ms(selected_ns(&scene), 50);
	arrput(scene.filter.pids, 1);
	assert_ms(selected_ns(&scene), 150);
}

TEST(different_filters_mean_both)
{
	SCENE scene;
	begin(&scene);
	scene.filter.states = 1 << STATE_BLOCKED;
	assert_ms(selected_ns(&scene), 130);
	scene.filter.kinds = 1 << KIND_LOCK | 1 << KIND_DISK;
	assert_ms(selected_ns(&scene), 55);
	assert_ms(scene.profile->unchecked_ns, 5);
	arrput(scene.filter.objects, "*/wal");
	assert_ms(selected_ns(&scene), 45);
}

TEST(functions_match_in_any_frame)
{
	SCENE scene;
	begin(&scene);
	const struct {
		const char *glob;
		double ms;
	} cases[] = { { "main", 100 },	  { "operator[]", 20 },	  { "fe*", 70 },
		      { "schedule", 80 }, { "schedule_[k]", 80 }, { "[unsampled]", 5 } };
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		array_clear(scene.filter.functions);
		arrput(scene.filter.functions, cases[i].glob);
		assert_ms(selected_ns(&scene), cases[i].ms);
	}
}

TEST(min_wait_goes_by_the_whole_wait_even_in_a_range)
{
	SCENE scene;
	begin(&scene);
	scene.filter.min_wait_ns = from_ms(45);
	assert_ms(selected_ns(&scene), 115);
	scene.filter.last_ns = from_ms(15);
	assert_ms(selected_ns(&scene), 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_go_by_glob_or_tid_and_repeats_mean_either),
		cmocka_unit_test(either_pid_selects_a_process),
		cmocka_unit_test(different_filters_mean_both),
		cmocka_unit_test(functions_match_in_any_frame),
		cmocka_unit_test(min_wait_goes_by_the_whole_wait_even_in_a_range),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
