#include "analysis/counted.h"
#include "analysis/profile/counters.h"

#define THREAD(id) ((struct count_scope){ .thread = (id) })
#define PROCESS(id) ((struct count_scope){ .process = (id) })

static struct amount get(const struct scene *scene, struct count_scope scope, counter_id counter)
{
	return counts_get(profile_counts(scene->profile), scope, counter);
}

static void assert_amount(struct amount amount, double value, uint32_t marks)
{
	assert_true(amount_is_known(amount));
	assert_float_equal(amount.value, value, 1e-6);
	assert_int_equal(amount.marks, marks);
}

static void set_range(struct scene *scene, double from, double to)
{
	scene->filter.from = (struct moment){ MOMENT_OFFSET, from_ms(from) };
	scene->filter.to = (struct moment){ MOMENT_OFFSET, from_ms(to) };
	scene_profile(scene);
}

TEST(counts_add_up_by_thread_by_process_and_in_all)
{
	SCENE scene;
	counted_scene(&scene);
	assert_amount(get(&scene, THREAD(1), FAULTS), 1600, 0);
	assert_amount(get(&scene, THREAD(3), FAULTS), 0, 0);
	assert_amount(get(&scene, PROCESS(1), FAULTS), 1650, 0);
	assert_amount(get(&scene, THREAD(1), CYCLES), 2e6, 0);
	assert_amount(get(&scene, PROCESS(1), CYCLES), 4e6, AMOUNT_SCALED);
	assert_amount(get(&scene, SCOPE_ALL, CYCLES), 4e6, AMOUNT_SCALED | AMOUNT_SHORT);
	assert_false(amount_is_known(get(&scene, THREAD(3), CYCLES)));
	assert_false(amount_is_known(get(&scene, PROCESS(2), CYCLES)));
	assert_string_equal(counts_reason(profile_counts(scene.profile), MISSES,
					  get(&scene, THREAD(1), MISSES)),
			    "no PMU");

	arrput(scene.filter.threads, "worker");
	scene_profile(&scene);
	assert_amount(get(&scene, PROCESS(1), FAULTS), 50, 0);
	assert_amount(get(&scene, SCOPE_ALL, FAULTS), 50, 0);
}

TEST(a_range_shares_out_only_the_counts_that_it_cuts)
{
	SCENE scene;
	counted_scene(&scene);
	set_range(&scene, 0, 40);
	assert_amount(get(&scene, THREAD(1), FAULTS), 400, 0);
	assert_amount(get(&scene, THREAD(2), FAULTS), 20, AMOUNT_ESTIMATED);
	set_range(&scene, 30, 70);
	assert_amount(get(&scene, THREAD(1), FAULTS), 100 + 600, AMOUNT_ESTIMATED);
}

TEST(what_was_counted_in_dropped_time_is_left_out)
{
	SCENE scene;
	scene_init(&scene);
	add_counter(&scene, "x", NULL, 0, DOMAIN_ALL);
	thread_id thread = scene_thread(&scene, 1, 1, "app", "app");
	add_span(&scene, span_of(thread, 0, 100, 0, 0));
	struct count count = { thread,
			       scene_text(&scene, "x"),
			       SCENE_START_NS - from_ms(30),
			       from_ms(40),
			       400,
			       COUNT_OF_TURN };
	writer_add(scene.writer, &(struct event){ EVENT_COUNT, .count = count });
	scene_finish(&scene, 100);
	assert_amount(get(&scene, SCOPE_ALL, 0), 400, 0);
	scene.recording->first_chunk.earlier_ns = from_ms(50);
	scene_profile(&scene);
	assert_amount(get(&scene, SCOPE_ALL, 0), 100, AMOUNT_ESTIMATED);
}

TEST(counts_at_the_edges_are_whole_and_taken_once)
{
	SCENE scene;
	scene_init(&scene);
	add_counter(&scene, "x", NULL, 0, DOMAIN_ALL);
	thread_id thread = scene_thread(&scene, 1, 1, "app", "app");
	add_span(&scene, span_of(thread, 0, 100, 0, 0));
	add_count(&scene, thread, "x", 50, 0, 1, 0);
	add_count(&scene, thread, "x", 90, 20, 10, 0);
	add_count(&scene, thread, "x", 100, 0, 100, 0);
	add_count(&scene, thread, "x", 0, 10, -1000, 0);
	add_count(&scene, thread, "undefined", 0, 10, 7, 0);
	scene_finish(&scene, 100);
	assert_amount(get(&scene, SCOPE_ALL, 0), -889, 0);
	AUTO_ARRAY struct count_point *points = NULL;
	assert_ok(count_series(scene.profile, SERIES_OF_ALL, from_ms(50), &points));
	assert_int_equal(arrlen(points), 2);
	assert_amount(points[1].amount, 111, 0);
	set_range(&scene, 0, 50);
	assert_amount(get(&scene, SCOPE_ALL, 0), -1000, 0);
	set_range(&scene, 50, 100);
	assert_amount(get(&scene, SCOPE_ALL, 0), 111, 0);
}

TEST(a_filter_that_cannot_split_counts_gets_none)
{
	SCENE scene;
	counted_scene(&scene);
	scene.filter.states = 1 << STATE_BLOCKED;
	scene_profile(&scene);
	assert_false(amount_is_known(get(&scene, THREAD(1), FAULTS)));
	assert_int_equal(first_sampled_counter(scene.profile), -1);
	struct count_point *points;
	assert_ok(count_series(scene.profile, SERIES_OF_ALL, from_ms(10), &points));
	assert_null(points);
	scene.filter.states = 0;
	arrput(scene.filter.functions, "fill");
	scene_profile(&scene);
	assert_false(amount_is_known(get(&scene, SCOPE_ALL, FAULTS)));
}

TEST(a_series_has_each_steps_part)
{
	SCENE scene;
	AUTO_ARRAY struct count_point *points = NULL;
	assert_ok(count_series(counted_scene(&scene), SERIES_BY_PROCESS, from_ms(40), &points));
	const double faults[] = { 420, 820, 410 };
	for (size_t i = 0; i < COUNT_OF(faults); i++) {
		assert_int_equal(points[i].scope.process, 1);
		assert_int_equal(points[i].counter, FAULTS);
		assert_int_equal(points[i].stretch.from_ns, SCENE_START_NS + from_ms(40) * i);
		assert_amount(points[i].amount, faults[i], AMOUNT_ESTIMATED);
	}
	assert_int_equal(points[2].stretch.to_ns, SCENE_START_NS + from_ms(100));
	assert_int_equal(arrlen(points), 3 * 3 + 2);
	assert_false(amount_is_known(arrlast(points).amount));
}

TEST(a_turn_has_its_own_counts_uncut)
{
	SCENE scene;
	counted_scene(&scene);
	set_range(&scene, 30, 50);
	AUTO_ARRAY struct count_point *turns = NULL;
	assert_ok(count_turns(scene.profile, &turns));
	assert_int_equal(arrlen(turns), 2);
	struct window slice = { SCENE_START_NS + from_ms(40.1), SCENE_START_NS + from_ms(99) };
	struct turn_counts found = find_turn_counts(turns, 1, slice);
	assert_int_equal(found.count, 1);
	assert_amount(found.points[0].amount, 1200, 0);
	assert_int_equal(find_turn_counts(turns, 2, slice).count, 0);
}

TEST(hits_fit_their_threads_count_and_the_rest_has_no_stack)
{
	SCENE scene;
	AUTO(attribution_deinit) struct attribution attribution;
	attribution_init(&attribution, counted_scene(&scene), FAULTS);
	assert_float_equal(attribution.stackless, 200, 0);
	assert_float_equal(total_of(&attribution.events, "[unsampled]"), 200, 0);
	assert_float_equal(total_of(&attribution.events, "fill"), 1000 + 50, 0);
	assert_float_equal(times_events(&attribution.events.times), 1650, 0);

	attribution_deinit(&attribution);
	arrput(scene.filter.functions, "load");
	attribution_init(&attribution, scene_profile(&scene), FAULTS);
	assert_float_equal(times_events(&attribution.events.times), 400, 0);
}

TEST(metrics_take_inputs_of_one_domain)
{
	const struct {
		const char *name;
		enum count_domain domain;
		int64_t value;
	} inputs[] = {
		{ "instructions:u", DOMAIN_USER, 300 },	 { "CPU-CYCLES:u", DOMAIN_USER, 100 },
		{ "instructions:k", DOMAIN_KERNEL, 50 }, { "cycles:k", DOMAIN_KERNEL, 100 },
		{ "cache-misses", DOMAIN_USER, 10 },	 { "cache-references", DOMAIN_ALL, 100 },
		{ "PAPI_L1_DCM", DOMAIN_USER, 10 },	 { "PAPI_L1_DCA", DOMAIN_USER, 40 },
		{ "LLC-load-misses", DOMAIN_ALL, 9 },	 { "LLC-loads", DOMAIN_ALL, 8 },
		{ "dTLB-load-misses", DOMAIN_ALL, 0 },	 { "dTLB-loads", DOMAIN_ALL, 0 },
		{ "branch-misses", DOMAIN_ALL, 2 },	 { "branches", DOMAIN_ALL, 100 },
	};
	SCENE scene;
	scene_init(&scene);
	thread_id thread = scene_thread(&scene, 1, 1, "app", "app");
	for (size_t i = 0; i < COUNT_OF(inputs); i++) {
		add_counter(&scene, inputs[i].name, NULL, 0, inputs[i].domain);
		add_count(&scene, thread, inputs[i].name, 0, 10, inputs[i].value, 0);
	}
	const struct counts *counts = profile_counts(scene_finish(&scene, 10));
	const struct {
		const char *key;
		double value; /* -1 for none */
	} expected[] = { { "ipc:u", 3 },	   { "ipc:k", 0.5 },
			 { "l1d_hit_rate", 0.75 }, { "llc_hit_rate", -1 },
			 { "dtlb_hit_rate", -1 },  { "branch_miss_rate", 0.02 } };
	AUTO_ARRAY struct metric *metrics = find_metrics(scene.recording);
	assert_int_equal(arrlen(metrics), COUNT_OF(expected));
	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		struct metric_value value = metric_evaluate(&metrics[i], counts, SCOPE_ALL);
		assert_string_equal(metrics[i].key, expected[i].key);
		assert_float_equal((value.reason ? -1 : value.value), expected[i].value, 1e-6);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_add_up_by_thread_by_process_and_in_all),
		cmocka_unit_test(a_range_shares_out_only_the_counts_that_it_cuts),
		cmocka_unit_test(what_was_counted_in_dropped_time_is_left_out),
		cmocka_unit_test(counts_at_the_edges_are_whole_and_taken_once),
		cmocka_unit_test(a_filter_that_cannot_split_counts_gets_none),
		cmocka_unit_test(a_series_has_each_steps_part),
		cmocka_unit_test(a_turn_has_its_own_counts_uncut),
		cmocka_unit_test(hits_fit_their_threads_count_and_the_rest_has_no_stack),
		cmocka_unit_test(metrics_take_inputs_of_one_domain),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
