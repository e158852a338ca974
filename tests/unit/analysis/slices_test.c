#include "analysis/counted.h"
#include "analysis/profile/counters.h"
#include "analysis/seeded.h"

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

TEST(samples_count_however_late_they_were_named)
{
	SCENE scene;
	thread_id thread = begin(&scene);
	add_span(&scene, span_of(thread, 0, 20, 0, 80));
	for (int second = 1; second <= 20; second++)
		writer_add(scene.writer,
			   &(struct event){ EVENT_CHECKPOINT,
					    .checkpoint.time_ns =
						    SCENE_START_NS + second * NS_PER_S });
	add_wait(&scene, thread, 0, 80, KIND_SLEEP, "nap");
	add_ticks(&scene, thread, 80, 10, user_stack(&scene, "work"));
	struct profile *profile = scene_finish(&scene, 21000);
	assert_ms(total_of(profile, "nap"), 80);
	assert_ms(total_of(profile, "work"), 20);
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
	assert_ms(total_of(scene_profile(&scene), "run"), 1);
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
	assert_in_range(total_of(profile, "work"), from_ms(149), from_ms(151));
	assert_ms(profile->times.state_ns[STATE_RUNNABLE] + total_of(profile, "work"), 200);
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
}

static const struct profile *in_range(struct scene *scene, double from, double to)
{
	scene->filter.from = (struct moment){ MOMENT_OFFSET, from_ms(from) };
	scene->filter.to = (struct moment){ MOMENT_OFFSET, from_ms(to) };
	return scene_profile(scene);
}

static void add_checkpoint(struct scene *scene, double time)
{
	struct checkpoint checkpoint = { .time_ns = SCENE_START_NS + from_ms(time) };
	writer_add(scene->writer, &(struct event){ EVENT_CHECKPOINT, .checkpoint = checkpoint });
}

/* As an engine that polls gives it. */
static void add_polled_wait(struct scene *scene, thread_id thread, double start, double length,
			    const char *frames)
{
	add_sample(scene, (struct sample){ .thread = thread,
					   .state = STATE_BLOCKED,
					   .start_ns = SCENE_START_NS + from_ms(start),
					   .duration_ns = from_ms(length),
					   .threshold_ns = from_ms(length) + 1,
					   .user_stack = user_stack(scene, frames),
					   .kind = KIND_SLEEP });
}

/* One span: 300 ms in cpu_a, a sleep of 300, 100 in cpu_b, and 300 of naps. */
static void play_phases(struct scene *scene, bool is_polled, bool has_ticks)
{
	thread_id thread = begin(scene);
	add_counter(scene, "page-faults", NULL, 0, DOMAIN_ALL);
	add_count(scene, thread, "page-faults", 0, 1000, 4000, 0);
	add_span(scene, span_of(thread, 0, 400, 0, 600));
	add_ticks(scene, thread, 1, has_ticks * 150, user_stack(scene, "cpu_a"));
	add_ticks(scene, thread, 601, has_ticks * 50, user_stack(scene, "cpu_b"));
	if (is_polled)
		add_polled_wait(scene, thread, 300, 300, "one_sleep");
	else
		add_wait(scene, thread, 300, 300, KIND_SLEEP, "one_sleep");
	for (int i = 0; i < 300; i++) {
		if (is_polled)
			add_polled_wait(scene, thread, 700 + i, 1, "naps");
		else
			add_wait(scene, thread, 700 + i, 0.2, KIND_SLEEP, "naps");
	}
	scene_finish(scene, 1000);
}

TEST(a_range_has_what_was_seen_in_it)
{
	for (int is_polled = 0; is_polled <= 1; is_polled++) {
		SCENE scene;
		play_phases(&scene, is_polled, true);
		const struct profile *profile = in_range(&scene, 500, 1000);
		assert_ms(total_of(profile, "cpu_a"), 0);
		assert_ms(total_of(profile, "one_sleep"), 100);
		assert_ms(total_of(profile, "cpu_b"), 100);
		assert_ms(total_of(profile, "naps"), 300);
		assert_ms(total_of(in_range(&scene, 50, 250), "cpu_a"), 200);
	}
}

TEST(a_phase_with_too_few_samples_pushes_no_other_past_a_long_wait)
{
	SCENE scene;
	thread_id thread = begin(&scene);
	add_span(&scene, span_of(thread, 0, 600, 0, 400));
	add_ticks(&scene, thread, 1, 150, user_stack(&scene, "before"));
	add_wait(&scene, thread, 300, 400, KIND_SLEEP, "nap");
	add_ticks(&scene, thread, 701, 110, user_stack(&scene, "after"));
	assert_ms(total_of(scene_finish(&scene, 1000), "before"), 300);
	assert_ms(total_of(in_range(&scene, 500, 1000), "after"), 300);
}

TEST(a_polled_wait_that_is_too_long_leaves_room_for_short_ones)
{
	SCENE scene;
	thread_id thread = begin(&scene);
	add_span(&scene, span_of(thread, 0, 20, 0, 100));
	add_polled_wait(&scene, thread, 0, 105, "long");
	add_polled_wait(&scene, thread, 110, 4, "short");
	assert_in_range(total_of(scene_finish(&scene, 120), "short"), from_ms(3), from_ms(4));
}

TEST(running_time_without_stacks_lies_between_the_waits)
{
	SCENE scene;
	play_phases(&scene, true, false);
	assert_ms(in_range(&scene, 50, 250)->times.state_ns[STATE_RUNNING], 200);
	assert_ms(in_range(&scene, 610, 690)->times.state_ns[STATE_RUNNING], 80);
	assert_ms(in_range(&scene, 710, 990)->times.state_ns[STATE_BLOCKED], 280);
}

TEST(counts_go_to_running_time_only)
{
	SCENE scene;
	play_phases(&scene, false, true);
	AUTO_ARRAY struct count_point *points = NULL;
	assert_ok(count_series(scene.profile, SERIES_OF_ALL, from_ms(100), &points));
	assert_int_equal(arrlen(points), 4);
	assert_int_equal(points[3].stretch.from_ns, SCENE_START_NS + from_ms(600));
	struct amount asleep = counts_get(profile_counts(in_range(&scene, 350, 550)), SCOPE_ALL, 0);
	assert_float_equal(asleep.value, 0, 0);
	assert_int_equal(asleep.marks, 0);
	struct amount awake = counts_get(profile_counts(in_range(&scene, 500, 1000)), SCOPE_ALL, 0);
	assert_float_equal(awake.value, 1000, 0.001);
}

TEST(lost_time_stays_lost_in_a_range)
{
	SCENE scene;
	thread_id thread = begin(&scene);
	struct span span = span_of(thread, 0, 1000, 0, 0);
	span.lost_ns[STATE_RUNNING] = from_ms(800);
	add_span(&scene, span);
	add_ticks(&scene, thread, 1, 50, user_stack(&scene, "work"));
	add_ticks(&scene, thread, 901, 50, user_stack(&scene, "work"));
	scene_finish(&scene, 1000);
	assert_ms(total_of(in_range(&scene, 90, 500), "work"), 10);
	assert_ms(total_of(scene.profile, "[lost]"), 400);
}

TEST(a_long_lived_thread_never_borrows)
{
	SCENE scene;
	scene_init(&scene);
	thread_id backend = scene_thread(&scene, 2, 2, "postgres", "postgres");
	thread_id writer = scene_thread(&scene, 3, 3, "postgres", "postgres");
	add_span(&scene, span_of(backend, 0, 100, 0, 0));
	add_ticks(&scene, backend, 0, 50, user_stack(&scene, "PostgresMain"));
	add_span(&scene, span_of(writer, 0, 1, 0, 2999));
	add_wait(&scene, writer, 1, 2999, KIND_POLL, "WalWriterMain");
	assert_ms(total_of(scene_finish(&scene, 3000), "PostgresMain"), 100);
	assert_ms(total_of(scene.profile, "[unsampled]"), 1);
}

TEST(a_brief_thread_borrows_no_object)
{
	SCENE scene;
	scene_init(&scene);
	for (uint32_t pid = 2; pid <= 3; pid++)
		add_span(&scene,
			 span_of(scene_thread(&scene, pid, pid, "cat", "cat"), pid, 0, 0, 0.5));
	add_sample(&scene, (struct sample){ .thread = 1,
					    .state = STATE_BLOCKED,
					    .start_ns = SCENE_START_NS + from_ms(2),
					    .duration_ns = from_ms(0.5),
					    .threshold_ns = from_ms(1),
					    .user_stack = user_stack(&scene, "load"),
					    .kind = KIND_DISK,
					    .object = scene_text(&scene, "/a") });
	assert_ms(total_of(scene_finish(&scene, 5), "load"), 1);
	arrput(scene.filter.objects, "/a");
	assert_ms(total_of(scene_profile(&scene), "load"), 0.5);
}

TEST(a_wait_is_whole_however_long_after_its_spans_it_comes)
{
	SCENE scene;
	thread_id thread = begin(&scene);
	for (int second = 0; second < 20; second++) {
		struct span span = span_of(thread, 1000 * second, 0, 0, 1000);
		span.next_state = STATE_BLOCKED;
		add_span(&scene, span);
		add_checkpoint(&scene, 1000 * second + 1000);
	}
	add_span(&scene, span_of(thread, 20e3, 1, 0, 0));
	add_checkpoint(&scene, 21e3);
	add_wait(&scene, thread, 0, 20e3, KIND_SLEEP, "long");
	add_checkpoint(&scene, 29e3);
	assert_ms(total_of(scene_finish(&scene, 30e3), "long"), 20e3);
	array_each(share, scene.profile->shares)
		assert_float_equal(share->waits, share->situation.kind == KIND_SLEEP, 0);
}

TEST(a_filter_takes_many_intervals)
{
	SCENE scene;
	play_phases(&scene, false, true);
	const double bounds[][2] = { { 10, 15 }, { 290, 310 }, { 400, 401 }, { 595, 650 } };
	for (size_t i = 0; i < COUNT_OF(bounds); i++) {
		struct window window = { SCENE_START_NS + from_ms(bounds[i][0]),
					 SCENE_START_NS + from_ms(bounds[i][1]) };
		arrput(scene.filter.intervals,
		       ((struct interval){ .thread = 1, .window = window }));
	}
	assert_ms(total_of(scene_profile(&scene), "cpu_a"), 15);
	assert_ms(total_of(scene.profile, "one_sleep"), 16);
	assert_ms(total_of(scene.profile, "cpu_b"), 50);
}

/* Each 100 ms: 2 running, 48 waiting for a CPU, and asleep for 50. Waits are sampled at 250 ms. */
static void play_crowded(struct scene *scene, int turns)
{
	scene_init_with(scene, true);
	thread_id thread = scene_thread(scene, 1, 1, "app", "app");
	add_counter(scene, "page-faults", NULL, 0, DOMAIN_ALL);
	add_count(scene, thread, "page-faults", 0, 1000, 100, 0);
	add_span(scene, span_of(thread, 0, 20, 480, 500));
	for (int i = 0; i < turns; i++) {
		struct turn turn = { .thread = thread,
				     .start_ns = SCENE_START_NS + from_ms(100 * i + 98),
				     .runnable_ns = from_ms(48),
				     .blocked_ns = from_ms(50),
				     .wait = i + 1 };
		writer_add(scene->writer, &(struct event){ EVENT_TURN, .turn = turn });
	}
	for (int i = 0; i < 2; i++)
		add_sample(scene, (struct sample){
					  .thread = thread,
					  .state = STATE_BLOCKED,
					  .start_ns = SCENE_START_NS + from_ms(200 + 500 * i),
					  .duration_ns = from_ms(50),
					  .threshold_ns = from_ms(250),
					  .user_stack = user_stack(scene, i ? "late" : "early") });
	add_ticks(scene, thread, 399, 1, user_stack(scene, "work"));
	scene_finish(scene, 1000);
}

TEST(the_timeline_places_states_where_samples_are_coarse)
{
	SCENE scene;
	play_crowded(&scene, 10);
	const struct profile *profile = in_range(&scene, 110, 140);
	assert_ms(total_of(profile, "early"), 30);
	assert_float_equal(counts_get(profile_counts(profile), SCOPE_ALL, 0).value, 0, 0);
	assert_ms(in_range(&scene, 260, 260.5)->times.state_ns[STATE_RUNNABLE], 0.5);
	profile = in_range(&scene, 625, 825);
	assert_ms(profile->times.state_ns[STATE_RUNNING], 4);
	assert_ms(profile->times.state_ns[STATE_RUNNABLE], 96);
	assert_ms(total_of(profile, "late"), 100);
	assert_float_equal(counts_get(profile_counts(profile), SCOPE_ALL, 0).value, 20, 0.001);
}

TEST(ranges_add_up_to_the_whole_with_all_turns_or_only_some)
{
	static const char *const names[] = { "early", "late", "work", "[unsampled]" };
	for (int turns = 5; turns <= 10; turns += 5) {
		SCENE scene;
		play_crowded(&scene, turns);
		double left_ns[COUNT_OF(names)];
		for (size_t i = 0; i < COUNT_OF(names); i++)
			left_ns[i] = total_of(scene.profile, names[i]);
		for (int from = 0; from < 1000; from += 125) {
			assert_ms(times_total_ns(&in_range(&scene, from, from + 125)->times), 125);
			for (size_t i = 0; i < COUNT_OF(names); i++)
				left_ns[i] -= total_of(scene.profile, names[i]);
		}
		for (size_t i = 0; i < COUNT_OF(names); i++)
			assert_ms(left_ns[i], 0);
	}
}

/* A second of stretches of any state and length, whose samples may be missing or lost. */
static void play_second(struct scene *scene, thread_id thread, double start, uint64_t *seed)
{
	static const char *const names[] = { "a", "b", "c", "d" };
	struct span span = span_of(thread, start, 0, 0, 0);
	span.next_state = STATE_RUNNING;
	for (int at = 0, length; at < 1000; at += length) {
		length = 1 + (int)(80 * seeded_uniform(seed) * seeded_uniform(seed));
		length = MIN(length, 1000 - at);
		int state = (int)(3 * seeded_uniform(seed)), fate = (int)(6 * seeded_uniform(seed));
		const char *name = names[(int)(4 * seeded_uniform(seed))];
		span.state_ns[state] += from_ms(length);
		span.lost_ns[state] += fate == 0 ? from_ms(length) : 0;
		if (fate >= 2 && state == STATE_RUNNING)
			add_ticks(scene, thread, start + at, length / 2, user_stack(scene, name));
		else if (fate == 2 && state == STATE_BLOCKED)
			add_polled_wait(scene, thread, start + at, length * 1.1, name);
		else if (fate > 2 && state == STATE_BLOCKED)
			add_wait(scene, thread, start + at, fate == 3 ? 0.3 : length, KIND_PIPE,
				 name);
	}
	add_span(scene, span);
	add_count(scene, thread, "x", start, 1000, 1000, 0);
}

TEST(any_partition_adds_up_to_the_whole)
{
	static const char *const names[] = { "a", "b", "c", "d", "[lost]", "[unsampled]" };
	for (uint64_t round = 1; round <= 20; round++) {
		uint64_t seed = round;
		SCENE scene;
		begin(&scene);
		scene_thread(&scene, 1, 2, "worker", "app");
		add_counter(&scene, "x", NULL, 0, DOMAIN_ALL);
		for (int second = 0; second < 8; second++) {
			play_second(&scene, 1, 1000 * second, &seed);
			play_second(&scene, 2, 1000 * second, &seed);
			add_checkpoint(&scene, 1000 * second + 1000);
		}
		double left_ns[COUNT_OF(names)], counted = 0;
		scene_finish(&scene, 8000);
		for (size_t i = 0; i < COUNT_OF(names); i++)
			left_ns[i] = total_of(scene.profile, names[i]);
		double to = 0;
		while (to < 8000) {
			double from = to;
			to = from + 2000 * seeded_uniform(&seed) * seeded_uniform(&seed);
			to = MIN(to, 8000);
			const struct profile *profile = in_range(&scene, from, to);
			assert_ms(times_total_ns(&profile->times) -
					  2 * profile_duration_ns(profile),
				  0);
			counted += counts_get(profile_counts(profile), SCOPE_ALL, 0).value;
			for (size_t i = 0; i < COUNT_OF(names); i++)
				left_ns[i] -= total_of(profile, names[i]);
		}
		for (size_t i = 0; i < COUNT_OF(names); i++)
			assert_ms(left_ns[i], 0);
		assert_float_equal(counted, 16000, 0.01);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exact_waits_stay_and_drawn_ones_fill_the_rest),
		cmocka_unit_test(samples_count_however_late_they_were_named),
		cmocka_unit_test(lost_weight_is_not_spread),
		cmocka_unit_test(one_sample_does_not_stand_for_a_second),
		cmocka_unit_test(brief_threads_borrow_from_their_kin_only),
		cmocka_unit_test(one_sample_is_not_lent_to_a_thousand_threads),
		cmocka_unit_test(a_range_keeps_exact_waits_in_place),
		cmocka_unit_test(time_outside_the_recording_is_clipped),
		cmocka_unit_test(waits_beyond_the_total_are_cut_down_to_it),
		cmocka_unit_test(a_range_has_what_was_seen_in_it),
		cmocka_unit_test(a_phase_with_too_few_samples_pushes_no_other_past_a_long_wait),
		cmocka_unit_test(a_polled_wait_that_is_too_long_leaves_room_for_short_ones),
		cmocka_unit_test(running_time_without_stacks_lies_between_the_waits),
		cmocka_unit_test(counts_go_to_running_time_only),
		cmocka_unit_test(lost_time_stays_lost_in_a_range),
		cmocka_unit_test(a_long_lived_thread_never_borrows),
		cmocka_unit_test(a_brief_thread_borrows_no_object),
		cmocka_unit_test(a_wait_is_whole_however_long_after_its_spans_it_comes),
		cmocka_unit_test(a_filter_takes_many_intervals),
		cmocka_unit_test(the_timeline_places_states_where_samples_are_coarse),
		cmocka_unit_test(ranges_add_up_to_the_whole_with_all_turns_or_only_some),
		cmocka_unit_test(any_partition_adds_up_to_the_whole),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
