#include "analysis/scene.h"

static thread_id begin(struct scene *scene)
{
	scene_init(scene);
	return scene_thread(scene, 1, 1, "app", "app");
}

TEST(exact_waits_stay_and_drawn_ones_fill_the_rest)
{
	SCENE scene;
	thread_id thread = begin(&scene);
	add_span(&scene, span_of(thread, 0, 0, 0, 105));
	add_wait(&scene, thread, 0, 100, KIND_SLEEP, "long");
	for (int i = 0; i < 4; i++)
		add_wait(&scene, thread, 100 + i, 0.1, KIND_LOCK, i ? "often" : "seldom");
	struct profile *profile = scene_finish(&scene, 105);
	assert_ms(total_of(profile, "long"), 100);
	assert_ms(total_of(profile, "often"), 3.75);
	assert_ms(total_of(profile, "seldom"), 1.25);
	assert_ms(profile->shares[0].estimated_ns, 0);
	assert_ms(profile->shares[1].estimated_ns, 1.25);
	assert_float_equal(profile->shares[1].waits, 12.5, 0.001);
}

TEST(lost_weight_is_not_spread)
{
	SCENE scene;
	thread_id thread = begin(&scene);
	struct span span = span_of(thread, 0, 100, 0, 0);
	span.lost_samples = 10;
	span.lost_ns[STATE_RUNNING] = from_ms(20);
	add_span(&scene, span);
	add_ticks(&scene, thread, 0, 40, user_stack(&scene, "work"));
	struct profile *profile = scene_finish(&scene, 100);
	assert_ms(total_of(profile, "work"), 80);
	assert_ms(total_of(profile, "[lost]"), 20);
	assert_int_equal(profile->lost_samples, 10);
}

TEST(one_sample_does_not_stand_for_a_second)
{
	SCENE scene;
	thread_id thread = begin(&scene);
	add_span(&scene, span_of(thread, 0, 1000, 0, 0));
	add_ticks(&scene, thread, 0, 1, user_stack(&scene, "work"));
	struct profile *profile = scene_finish(&scene, 1000);
	assert_in_range(total_of(profile, "work"), from_ms(2), from_ms(30));
	assert_ms(total_of(profile, "work") + total_of(profile, "[unsampled]"), 1000);
}

TEST(brief_threads_borrow_from_their_kin_only)
{
	SCENE scene;
	scene_init(&scene);
	for (int i = 0; i < 500; i++) {
		thread_id thread = scene_thread(&scene, 10 + i, 10 + i, "true", "true");
		add_span(&scene, span_of(thread, i, 1, 0, 0));
		AUTO_FREE char *frames = xasprintf("%s>leaf%d", i % 10 ? "load" : "run", i);
		add_ticks(&scene, thread, i, i % 2 == 0, user_stack(&scene, frames));
	}
	add_span(&scene, span_of(scene_thread(&scene, 2, 2, "other", "other"), 0, 1, 0, 0));
	add_span(&scene, span_of(scene_thread(&scene, 3, 3, "true", "true"), 0, 300, 0, 0));
	struct profile *profile = scene_finish(&scene, 500);
	assert_ms(total_of(profile, "load"), 400);
	assert_ms(total_of(profile, "run"), 100);
	assert_ms(total_of(profile, "[unsampled]"), 301);
	assert_in_range(arrlen(profile->shares), 500, 5000);
	array_each(thread, profile->threads) {
		struct times sum = { 0 };
		for (size_t i = 0; i < thread->share_count; i++)
			times_add_share(&sum, &thread->shares[i]);
		assert_ms(sum.estimated_ns, times_total_ns(&thread->times) / 1e6);
	}

	arrput(scene.filter.threads, "11");
	assert_ms(total_of(scene_profile(&scene), "load"), 0.8);
}

TEST(one_sample_is_not_lent_to_a_thousand_threads)
{
	SCENE scene;
	scene_init(&scene);
	for (int i = 0; i < 1000; i++) {
		thread_id thread = scene_thread(&scene, 10 + i, 10 + i, "true", "true");
		add_span(&scene, span_of(thread, i, 1, 0, 0));
		add_ticks(&scene, thread, i, i == 0, user_stack(&scene, "work"));
	}
	assert_in_range(total_of(scene_finish(&scene, 1000), "work"), from_ms(1), from_ms(30));
}

TEST(a_range_keeps_exact_waits_in_place)
{
	SCENE scene;
	thread_id thread = begin(&scene);
	add_span(&scene, span_of(thread, 0, 300, 100, 600));
	add_wait(&scene, thread, 0, 600, KIND_SLEEP, "nap");
	add_ticks(&scene, thread, 600, 200, user_stack(&scene, "work"));
	scene.filter.from = (struct moment){ MOMENT_OFFSET, from_ms(100) };
	scene.filter.to = (struct moment){ MOMENT_REALTIME, SCENE_REALTIME_NS + from_ms(500) };
	struct profile *profile = scene_finish(&scene, 1000);
	assert_ms(profile->times.state_ns[STATE_BLOCKED], 400);
	assert_ms(profile->times.state_ns[STATE_RUNNING], 0);
	assert_ms(profile->times.estimated_ns, 0);

	scene.filter.to = (struct moment){ MOMENT_OFFSET, from_ms(800) };
	profile = scene_profile(&scene);
	assert_ms(total_of(profile, "nap"), 500);
	assert_ms(total_of(profile, "work"), 150);
	assert_ms(profile->times.state_ns[STATE_RUNNABLE], 50);
	assert_true(profile->times.estimated_ns > 0);
}

TEST(time_outside_the_recording_is_clipped)
{
	SCENE scene;
	thread_id thread = begin(&scene);
	add_span(&scene, span_of(thread, 0, 0, 0, 500));
	add_wait(&scene, thread, 0, 500, KIND_POLL, "idle");
	assert_ms(total_of(scene_finish(&scene, 200), "idle"), 200);
	scene.filter.last_ns = from_ms(50);
	assert_ms(total_of(scene_profile(&scene), "idle"), 50);
}

TEST(waits_beyond_the_total_are_cut_down_to_it)
{
	SCENE scene;
	thread_id thread = begin(&scene);
	struct span span = span_of(thread, 0, 0, 0, 100);
	span.lost_ns[STATE_BLOCKED] = UINT64_C(1) << 61;
	add_span(&scene, span);
	for (int i = 0; i < 20; i++)
		add_wait(&scene, thread, 0, 2e12, KIND_POLL, "forever");
	struct profile *profile = scene_finish(&scene, 2e12);
	assert_ms(total_of(profile, "forever"), 100);
	assert_ms(total_of(profile, "[lost]"), 0);
	assert_ms(profile->shares[0].estimated_ns, 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exact_waits_stay_and_drawn_ones_fill_the_rest),
		cmocka_unit_test(lost_weight_is_not_spread),
		cmocka_unit_test(one_sample_does_not_stand_for_a_second),
		cmocka_unit_test(brief_threads_borrow_from_their_kin_only),
		cmocka_unit_test(one_sample_is_not_lent_to_a_thousand_threads),
		cmocka_unit_test(a_range_keeps_exact_waits_in_place),
		cmocka_unit_test(time_outside_the_recording_is_clipped),
		cmocka_unit_test(waits_beyond_the_total_are_cut_down_to_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
