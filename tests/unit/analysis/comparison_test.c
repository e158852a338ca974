#include <math.h>

#include "analysis/compare/compare.h"
#include "analysis/scene.h"
#include "analysis/seeded.h"

#define COMPARISON AUTO(comparison_deinit) struct comparison

/* Writes one run of a side, and returns its length. `noise` is a number near 1. */
typedef double playwright(struct scene *scene, enum side side, double noise);

static void compare_releases(struct comparison *comparison, playwright *play, int runs,
			     const char *const recorders[SIDE_COUNT])
{
	*comparison = (struct comparison){ .level = 0.01, .least_part = 0.02 };
	uint64_t seed = 3;
	for (int side = 0; side < SIDE_COUNT; side++) {
		for (int i = 0; i < runs; i++) {
			SCENE scene;
			scene_init(&scene);
			scene_finish(&scene, play(&scene, side, 1 + 0.01 * seeded_normal(&seed)));
			assert_ok(run_init(arraddnptr(comparison->runs[side], 1), "run",
					   scene.profile));
			arrlast(comparison->runs[side]).recorder = recorders[side];
		}
	}
	compare(comparison);
}

static void compare_plays(struct comparison *comparison, playwright *play, int runs)
{
	compare_releases(comparison, play, runs, (const char *[]){ "1", "1" });
}

static enum verdict verdict_on(const struct comparison *comparison, enum measure measure,
			       const char *name)
{
	array_each(change, comparison->changes)
		if (change->measure == measure && strcmp(change->name, name) == 0)
			return change->verdict;
	return -1;
}

#define assert_function(name, verdict)                                                             \
	assert_int_equal(verdict_on(&comparison, MEASURE_FUNCTION, name), verdict)

static double work(struct scene *scene, thread_id thread, double start, double ms,
		   const char *frames)
{
	struct span span = span_of(thread, start, (int)(ms / 2) * 2, 0, 0);
	span.next_state = STATE_RUNNING;
	add_span(scene, span);
	if (frames)
		add_ticks(scene, thread, start, ms / 2, user_stack(scene, frames));
	return start + (int)(ms / 2) * 2;
}

static double slower_solve(struct scene *scene, enum side side, double noise)
{
	thread_id main = scene_thread(scene, 1, 1, "app", "app"),
		  reader = scene_thread(scene, 1, 2, "reader", "app");
	/* The second build inlines one level more. */
	double end = work(scene, main, 0, noise * (side ? 720 : 600),
			  side ? "main>solve>^step>^mix" : "main>solve>^step");
	end = work(scene, main, end, 400 / noise, "main>verify");
	add_span(scene, span_of(reader, 0, 0, 0, end));
	add_wait(scene, reader, 0, end, KIND_PIPE, "listen");
	return end;
}

TEST(a_change_is_blamed_where_it_arises_and_an_idle_thread_is_a_consequence)
{
	COMPARISON comparison;
	compare_plays(&comparison, slower_solve, 8);
	assert_function("solve", VERDICT_SIGNIFICANT);
	assert_function("verify", VERDICT_SMALL);
	assert_function("listen", VERDICT_CONSEQUENCE);
	assert_function("main", (enum verdict)(-1));
	assert_function("mix", (enum verdict)(-1));
	assert_int_equal(find_total(&comparison, MEASURE_STATE, STATE_BLOCKED)->verdict,
			 VERDICT_CONSEQUENCE);
	const struct test *elapsed = &find_total(&comparison, MEASURE_ELAPSED, 0)->test;
	assert_true(elapsed->low < from_ms(120) && from_ms(120) < elapsed->high &&
		    elapsed->low > from_ms(100));
}

TEST(one_run_a_side_makes_nothing_significant)
{
	COMPARISON comparison;
	compare_plays(&comparison, slower_solve, 1);
	assert_function("solve", VERDICT_UNTESTED);
	array_each(change, comparison.changes)
		assert_true(change->verdict != VERDICT_SIGNIFICANT && isnan(change->test.low));
}

static double better_names(struct scene *scene, enum side side, double noise)
{
	thread_id main = scene_thread(scene, 1, 1, "app", "app");
	double end = work(scene, main, 0, noise * 400, side ? "main>Reader::run" : "main>run");
	end = work(scene, main, end, 200 / noise, side ? "main>Writer::run" : "main>run");
	return work(scene, main, end, noise * (side ? 500 : 300), "main>solve");
}

TEST(another_releases_names_are_no_finding)
{
	COMPARISON comparison;
	compare_releases(&comparison, better_names, 8, (const char *[]){ NULL, "2" });
	assert_function("run", VERDICT_RENAMED);
	assert_function("Reader::run", VERDICT_RENAMED);
	assert_function("Writer::run", VERDICT_RENAMED);
	assert_function("solve", VERDICT_SIGNIFICANT);
	assert_int_equal(find_total(&comparison, MEASURE_STATE, STATE_RUNNING)->verdict,
			 VERDICT_SIGNIFICANT);
}

TEST(within_a_release_a_new_name_is_a_finding)
{
	COMPARISON comparison;
	compare_plays(&comparison, better_names, 8);
	assert_function("run", VERDICT_SIGNIFICANT);
	assert_function("Writer::run", VERDICT_SIGNIFICANT);
}

TEST(a_real_change_shows_across_releases)
{
	COMPARISON comparison;
	compare_releases(&comparison, slower_solve, 8, (const char *[]){ NULL, "2" });
	assert_function("solve", VERDICT_SIGNIFICANT);
}

static double longer_nap(struct scene *scene, enum side side, double noise)
{
	thread_id main = scene_thread(scene, 1, 1, "app", "app");
	double ms = noise * (side ? 300 : 200);
	add_span(scene, span_of(main, 0, 0, 0, ms));
	add_wait(scene, main, 0, ms, KIND_SLEEP, "main>nap");
	return ms;
}

TEST(a_wait_that_sets_the_length_of_the_run_is_no_consequence)
{
	COMPARISON comparison;
	compare_plays(&comparison, longer_nap, 8);
	assert_function("nap", VERDICT_SIGNIFICANT);
}

static double no_stacks_after(struct scene *scene, enum side side, double noise)
{
	return work(scene, scene_thread(scene, 1, 1, "app", "app"), 0, noise * 500,
		    side ? NULL : "main>solve");
}

TEST(a_function_has_not_vanished_because_its_stacks_have)
{
	COMPARISON comparison;
	compare_plays(&comparison, no_stacks_after, 8);
	assert_function("solve", VERDICT_DOUBTFUL);
}

static double moved_code(struct scene *scene, enum side side, double noise)
{
	return work(scene, scene_thread(scene, 1, 1, "app", "app"), 0, noise * 500,
		    side ? "main>app+0x1200" : "main>app+0x1100");
}

TEST(code_without_symbols_matches_across_builds)
{
	COMPARISON comparison;
	compare_plays(&comparison, moved_code, 8);
	assert_function("app+? under main", VERDICT_SMALL);
}

static void add_condition(struct scene *scene, const char *key, const char *value, uint32_t flags,
			  double amount)
{
	struct condition condition = {
		scene_text(scene, key), scene_text(scene, value), 0, flags, 1000 * amount, 500
	};
	writer_add(scene->writer, &(struct event){ EVENT_CONDITION, .condition = condition });
}

static double other_conditions(struct scene *scene, enum side side, double noise)
{
	AUTO_FREE char *unique = xasprintf("%f", noise);
	add_condition(scene, "stdin", side ? "/dev/null" : "terminal", 0, 0);
	add_condition(scene, "kernel", "6.1", 0, 0);
	add_condition(scene, "pid", side ? "2" : "1", CONDITION_IDENTITY, 0);
	add_condition(scene, "command", unique, 0, 0);
	add_condition(scene, "steal", unique, CONDITION_MEASURED, noise + 0.2 * side);
	add_condition(scene, "load", unique, CONDITION_MEASURED, noise + side);
	if (side)
		add_condition(scene, "env.X", "set", 0, 0);
	return longer_nap(scene, BEFORE, noise);
}

TEST(conditions_differ_only_where_the_sides_do)
{
	COMPARISON comparison;
	compare_plays(&comparison, other_conditions, 4);
	assert_int_equal(arrlen(comparison.differences), 3);
	assert_string_equal(find_difference(&comparison, "stdin")->sides[AFTER]->value,
			    "/dev/null");
	assert_non_null(find_difference(&comparison, "load"));
	assert_null(find_difference(&comparison, "env.X")->sides[BEFORE]);
}

TEST(ports_pids_and_addresses_are_left_out_of_objects)
{
	static const char *const cases[][2] = {
		{ "tcp 10.0.0.7:5432", "tcp *:*" },
		{ "tcp [fe80::1c]:443", "tcp *:*" },
		{ "futex 0x7f3a2c001e40", "futex *" },
		{ "/proc/4711/stat", "/proc/*/stat" },
		{ "/cache/9f86d081deadbeef.o", "/cache/*.o" },
		{ "[signalfd] decade", "[signalfd] decade" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *plain = without_identities(cases[i][0]);
		assert_string_equal(plain, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_change_is_blamed_where_it_arises_and_an_idle_thread_is_a_consequence),
		cmocka_unit_test(one_run_a_side_makes_nothing_significant),
		cmocka_unit_test(a_wait_that_sets_the_length_of_the_run_is_no_consequence),
		cmocka_unit_test(a_function_has_not_vanished_because_its_stacks_have),
		cmocka_unit_test(code_without_symbols_matches_across_builds),
		cmocka_unit_test(conditions_differ_only_where_the_sides_do),
		cmocka_unit_test(ports_pids_and_addresses_are_left_out_of_objects),
		cmocka_unit_test(another_releases_names_are_no_finding),
		cmocka_unit_test(within_a_release_a_new_name_is_a_finding),
		cmocka_unit_test(a_real_change_shows_across_releases),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
