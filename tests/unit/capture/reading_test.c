#include "capture/counters/reading.h"

#include "unit.h"

TEST(an_event_that_always_had_the_pmu_is_exact)
{
	struct observed_counts counts = { 0 };
	counts_add_gain(&counts, 0, (struct reading){ 7, 100, 100 });
	counts_add_gain(&counts, 0, (struct reading){ .value = 3 });
	assert_int_equal(counts.values[0], 10);
	assert_int_equal(counts.scaled | counts.missed, 0);
}

TEST(a_multiplexed_event_is_scaled_and_marked)
{
	struct observed_counts counts = { 0 };
	counts_add_gain(&counts, 1, (struct reading){ 200, 1000, 300 });
	counts_add_gain(&counts, 31, (struct reading){ 1ULL << 50, 1ULL << 42, 1ULL << 40 });
	assert_int_equal(counts.values[1], 667);
	assert_int_equal(counts.values[31], 1ULL << 52);
	assert_int_equal(counts.scaled, 1U << 1 | 1U << 31);
	assert_int_equal(counts.missed, 0);
}

TEST(an_event_that_never_had_the_pmu_is_missed)
{
	struct observed_counts counts = { 0 };
	counts_add_gain(&counts, 2, (struct reading){ 0, 1000, 0 });
	assert_int_equal(counts.missed, 1U << 2);
	assert_int_equal(counts.scaled, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_event_that_always_had_the_pmu_is_exact),
		cmocka_unit_test(a_multiplexed_event_is_scaled_and_marked),
		cmocka_unit_test(an_event_that_never_had_the_pmu_is_missed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
