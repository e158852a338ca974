/*
 * The expected values are from SciPy 1.10 (t.sf, and ttest_ind with equal_var=False) and
 * statsmodels 0.13 (multipletests with "holm", and tconfint_diff with usevar="unequal"), on the
 * same seeded data.
 */
#include <math.h>

#include "analysis/compare/statistics.h"
#include "analysis/seeded.h"
#include "base/containers.h"
#include "unit.h"

#define assert_close(value, expected) assert_true(fabs((value) / (expected)-1) < 1e-7)

TEST(tails_agree_with_scipy)
{
	static const double cases[][3] = {
		{ 0.1, 1, 0.936548965139 },	   { 3, 1, 0.204832764699 },
		{ 10000, 1.3, 4.37612844565e-06 }, { 2.5, 7.5, 0.0388202582736 },
		{ 4.35, 14, 0.00066599236095 },	   { 1.96, 5000, 0.0500512522918 },
		{ 12, 60, 1.37863226418e-17 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_close(student_tails(-cases[i][0], cases[i][1]), cases[i][2]);
		assert_close(student_bound(cases[i][2], cases[i][1]), cases[i][0]);
	}
	assert_close(student_tails(0, 3), 1);
}

static struct spread draw(uint64_t *seed, size_t count, double mean, double deviation)
{
	AUTO_ARRAY double *values = NULL;
	for (size_t i = 0; i < count; i++)
		arrput(values, mean + deviation * seeded_normal(seed));
	return spread_of(values, count);
}

/* Bonferroni's correction would miss some of these. */
TEST(welch_and_holm_agree_with_scipy_and_statsmodels)
{
	static const struct {
		size_t counts[2];
		double deviations[2], shift, p;
		bool is_rejected;
		double low, high;
	} cases[] = {
		{ { 8, 8 }, { 1, 1 }, 0, 0.2349707768, false, -2.58506328, 1.320508114 },
		{ { 8, 8 }, { 1, 1 }, 5, 2.09714088e-07, true, 2.939740073, 7.373090239 },
		{ { 2, 2 }, { 1, 3 }, 40, 0.01989712183, false, -163.780367, 240.5588896 },
		{ { 3, 12 }, { 4, 0.5 }, -6, 0.8985411938, false, -39.71760409, 40.30378533 },
		{ { 30, 5 }, { 1, 2 }, 6.5, 0.00128323291, true, 0.3568030323, 11.0646195 },
		{ { 8, 8 }, { 0.01, 2 }, 3.8, 0.001547210459, true, 0.1323903038, 5.763298763 },
		{ { 200, 200 }, { 1, 1 }, 0.6, 5.315912823e-06, true, 0.1404364184, 0.7829454842 },
		{ { 8, 8 }, { 1, 1 }, 1.9, 0.01321925605, false, -0.2807779978, 2.136122592 },
	};
	struct test tests[COUNT_OF(cases)], *pointers[COUNT_OF(cases)];
	uint64_t seed = 8;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct spread before = draw(&seed, cases[i].counts[0], 100, cases[i].deviations[0]);
		struct spread after = draw(&seed, cases[i].counts[1], 100 + cases[i].shift,
					   cases[i].deviations[1]);
		tests[i] = welch(before, after, 1e-9);
		pointers[i] = &tests[i];
	}
	holm(pointers, COUNT_OF(cases), 0.01);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_close(tests[i].p, cases[i].p);
		assert_int_equal(tests[i].is_rejected, cases[i].is_rejected);
		assert_close(tests[i].low, cases[i].low);
		assert_close(tests[i].high, cases[i].high);
	}
}

TEST(one_family_in_a_hundred_has_a_false_alarm)
{
	enum {
		FAMILIES = 2000,
		TESTS = 10
	};
	uint64_t seed = 1;
	int alarms = 0;
	for (int family = 0; family < FAMILIES; family++) {
		double least_p = 1;
		for (int i = 0; i < TESTS; i++) {
			struct spread before = draw(&seed, 8, 0, 1);
			least_p = fmin(least_p, welch(before, draw(&seed, 8, 0, 2), 1e-9).p);
		}
		alarms += least_p <= 0.01 / TESTS; /* Holm's first step */
	}
	assert_in_range(alarms, 8, 35);
}

TEST(one_value_gives_no_test_and_equal_values_no_certainty)
{
	struct spread one = spread_of((double[]){ 1, NAN }, 2),
		      ones = spread_of((double[]){ 1, 1 }, 2);
	struct test untested = welch(one, ones, 0.5);
	struct test steady = welch(ones, spread_of((double[]){ 2, 2 }, 2), 0.5);
	holm((struct test *[]){ &untested, &steady }, 2, 0.01);
	assert_true(isnan(untested.p) && isnan(untested.low) && !untested.is_rejected);
	assert_true(steady.level == 0.01 && !steady.is_rejected);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tails_agree_with_scipy),
		cmocka_unit_test(welch_and_holm_agree_with_scipy_and_statsmodels),
		cmocka_unit_test(one_family_in_a_hundred_has_a_false_alarm),
		cmocka_unit_test(one_value_gives_no_test_and_equal_values_no_certainty),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
