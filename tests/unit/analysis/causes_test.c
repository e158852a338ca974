#include "unit.h"

#include <string.h>

#include "analysis/compare/compare.h"

/* Conditions are KEY=VALUE, or KEY~AMOUNT for a measured one. They replace those of `usual`. */
struct sketch {
	double running_s, runnable_s;
	const char *conditions[4];
};

static const char *const usual[] = { "target=command", "command=app 'a b'",  "affinity=0-1",
				     "nice=0",	       "autogroup=in force", "cpu_quota=none",
				     "build=aa",       "engine=bpf",	     "frequency_hz=499",
				     "session~0",      "other_load~0",	     "throttled~0",
				     "steal~0" };

static void set_condition(struct run *run, const char *text)
{
	size_t length = strcspn(text, "=~");
	AUTO_FREE char *key = xstrndup(text, length);
	if (find_condition(run, key))
		return;
	shputs(run->texts, (struct run_text){ key });
	arrput(run->conditions,
	       ((struct run_condition){ shgetp(run->texts, key)->key, text + length + 1,
					text[length] == '~' ? CONDITION_MEASURED : 0,
					strtod(text + length + 1, NULL), 0.5 }));
}

static void measure(struct run *run, enum measure measure, enum thread_state state, double seconds)
{
	arrput(run->measurements,
	       ((struct measurement){ .measure = measure,
				      .state = state,
				      .name = measure == MEASURE_FUNCTION ? "solve" : "",
				      .build = "",
				      .vague_name = "",
				      .callee = "",
				      .module = "app",
				      .location = "",
				      .value = seconds * 1e9 }));
}

static struct run *runs_of(const struct sketch *sketch)
{
	struct run run = { .path = xstrdup("my run.rec") }, *runs = NULL;
	sh_new_arena(run.texts);
	for (size_t i = 0; i < COUNT_OF(sketch->conditions) && sketch->conditions[i]; i++)
		set_condition(&run, sketch->conditions[i]);
	for (size_t i = 0; i < COUNT_OF(usual); i++)
		set_condition(&run, usual[i]);
	measure(&run, MEASURE_ELAPSED, 0, (sketch->running_s + sketch->runnable_s) / 2);
	measure(&run, MEASURE_STATE, STATE_RUNNING, sketch->running_s);
	measure(&run, MEASURE_STATE, STATE_RUNNABLE, sketch->runnable_s);
	measure(&run, MEASURE_FUNCTION, STATE_RUNNING, sketch->running_s);
	arrput(runs, run);
	return runs;
}

/* Two threads a side. `key` is that of the only cause, or NULL. */
static const struct {
	struct sketch before, after;
	const char *key, *confirmation;
} cases[] = {
	{ { 1, 0, { 0 } }, { 1, 1, { "affinity=0" } }, "affinity", "-- taskset -c 0 app 'a b' &&" },
	{ { 1, 1, { 0 } }, { 1, 0, { "affinity=0" } }, NULL, NULL },
	{ { 1, 0, { 0 } },
	  { 1, 3, { "cpu_quota=0.5 CPUs", "throttled~90" } },
	  "cpu_quota",
	  "'my run.rec'" },
	{ { 1, 0, { 0 } }, { 1, 3, { "cpu_quota=4 CPUs" } }, NULL, NULL },
	{ { 1, 1, { "other_load~1" } },
	  { 1, 90, { "other_load~2", "session~200" } },
	  "session",
	  "-L session new,same" },
	{ { 1, 1, { "other_load~1", "session~2" } },
	  { 1, 9, { "other_load~2", "session~5" } },
	  NULL,
	  NULL },
	{ { 1, 1, { "other_load~1", "autogroup=off" } },
	  { 1, 90, { "other_load~2", "session~200", "autogroup=off" } },
	  NULL,
	  NULL },
	{ { 1, 0, { 0 } },
	  { 1, 90, { "other_load~2", "session~200" } },
	  "other_load",
	  "-L load 0,200" },
	{ { 1, 1, { "other_load~1" } },
	  { 1, 9, { "other_load~1.8", "nice=10" } },
	  "nice",
	  "nice -n 10 app" },
	{ { 1, 0, { 0 } }, { 1, 1, { "nice=10" } }, NULL, NULL },
	{ { 1, 0, { 0 } }, { 2, 0, { "steal~1" } }, "steal", "vmstat" },
	{ { 1, 0, { 0 } }, { 3, 0, { "build=bb" } }, "build", "--function solve" },
	{ { 1, 0, { 0 } }, { 1.2, 0, { "build=bb" } }, NULL, NULL },
	{ { 1, 0, { "command=app -n '[redacted]'" } },
	  { 3, 0, { "command=app -n '[redacted]'", "build=bb" } },
	  NULL,
	  NULL },
	{ { 1, 0, { "arguments=left out" } },
	  { 2, 0, { "arguments=left out", "steal~1" } },
	  NULL,
	  NULL },
	{ { 1, 0, { "build.libz.so=cc" } }, { 3, 0, { "build.libz.so=dd" } }, NULL, NULL },
	{ { 1, 0, { 0 } },
	  { 3, 0, { "env.TZ=a b", "build.libz.so=dd" } },
	  "env.TZ",
	  "env -- 'TZ=a b' app" },
	{ { 1, 0, { 0 } }, { 3, 0, { "env.TZ=UTC", "build=bb" } }, NULL, NULL },
	{ { 1, 0, { "command=a; b" } },
	  { 1, 1, { "command=a; b", "affinity=0" } },
	  "affinity",
	  NULL },
};

static void each_rule_needs_its_evidence(void **state)
{
	(void)state;
	for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
		const typeof(*cases) *each = &cases[i / 2];
		AUTO(comparison_deinit)
		struct comparison comparison = { .level = 0.01, .least_part = 0.02 };
		bool is_swapped = i % 2;
		comparison.runs[is_swapped] = runs_of(&each->before);
		comparison.runs[!is_swapped] = runs_of(&each->after);
		compare(&comparison);
		if (arrlen(comparison.causes) != !!each->key)
			fail_msg("case %zu has %td causes", i / 2, arrlen(comparison.causes));
		array_each(cause, comparison.causes) {
			assert_string_equal(cause->difference->key, each->key);
			if (!each->confirmation)
				assert_null(cause->confirmation);
			else if (!is_swapped)
				assert_non_null(strstr(cause->confirmation, each->confirmation));
		}
	}
}

TEST(only_an_engine_that_polls_is_blamed_for_missing_stacks)
{
	for (enum side exact = BEFORE; exact < SIDE_COUNT; exact++) {
		AUTO(comparison_deinit)
		struct comparison comparison = { .level = 0.01, .least_part = 0.02 };
		comparison.runs[BEFORE] = runs_of(&(struct sketch){ 1, 0, { "engine=one" } });
		comparison.runs[AFTER] = runs_of(&(struct sketch){ 1, 0, { "engine=other" } });
		comparison.runs[exact]->capabilities = HAS_EXACT_WAITS;
		struct measurement *gap = &arrlast(comparison.runs[AFTER]->measurements);
		gap->name = "[unsampled]";
		gap->is_gap = true;
		compare(&comparison);
		assert_int_equal(arrlen(comparison.causes), exact == BEFORE);
		array_each(cause, comparison.causes)
			assert_string_equal(cause->difference->key, "engine");
	}
}

TEST(commands_differ_or_agree_only_where_that_is_known)
{
	static const struct {
		const char *before, *after;
		bool differs, is_hidden;
	} pairs[] = {
		{ "command=cc -c a.c", "command=cc -c a.c", false, false },
		{ "command=cc -c a.c", "command=cc -c b.c", true, false },
		{ "command=cc '-O[redacted]'", "command=cc '-O[redacted]'", false, true },
		{ "command=cc '-O[redacted]'", "command=cc -O2", false, true },
		{ "command=cc '-O[redacted]'", "command=cc '-g[redacted]'", true, false },
		{ "command=cc -o '[redacted]' a.c", "command=cc -o 'it'\\''s out' a.c", false,
		  true },
		{ "command=cc '[redacted]'", "command=cc '[redacted]' a.c", true, false },
	};
	for (size_t i = 0; i < COUNT_OF(pairs); i++) {
		AUTO(comparison_deinit)
		struct comparison comparison = { .level = 0.01, .least_part = 0.02 };
		comparison.runs[BEFORE] = runs_of(&(struct sketch){ 1, 0, { pairs[i].before } });
		comparison.runs[AFTER] = runs_of(&(struct sketch){ 1, 0, { pairs[i].after } });
		compare(&comparison);
		assert_int_equal(!!find_difference(&comparison, "command"), pairs[i].differs);
		assert_int_equal(comparison.hides_command, pairs[i].is_hidden);
	}
}

TEST(the_elapsed_time_does_not_pay_for_other_comparisons)
{
	static const double elapsed_ms[SIDE_COUNT][5] = { { 41, 44, 50, 56, 59 },
							  { 89, 94, 108, 124, 130 } };
	AUTO(comparison_deinit)
	struct comparison comparison = { .level = 0.01, .least_part = 0.02 };
	char names[40][4];
	for (int side = 0; side < SIDE_COUNT; side++) {
		for (int i = 0; i < 5; i++) {
			struct run run = { 0 };
			measure(&run, MEASURE_ELAPSED, 0, elapsed_ms[side][i] / 1e3);
			for (size_t function = 0; function < COUNT_OF(names); function++) {
				measure(&run, MEASURE_FUNCTION, STATE_RUNNING, 0.01 + 0.001 * i);
				snprintf(names[function], sizeof *names, "f%zu", function);
				arrlast(run.measurements).name = names[function];
			}
			arrput(comparison.runs[side], run);
		}
	}
	compare(&comparison);
	const struct change *elapsed = find_total(&comparison, MEASURE_ELAPSED, 0);
	assert_true(elapsed->test.p > comparison.level / comparison.tests);
	assert_int_equal(elapsed->verdict, VERDICT_SIGNIFICANT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_an_engine_that_polls_is_blamed_for_missing_stacks),
		cmocka_unit_test(commands_differ_or_agree_only_where_that_is_known),
		cmocka_unit_test(the_elapsed_time_does_not_pay_for_other_comparisons),
		cmocka_unit_test(each_rule_needs_its_evidence)
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
