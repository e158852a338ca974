#include "capture/bpf/cpu_clock.h"

#include "base/clock.h"
#include "unit.h"

TEST(the_program_is_told_each_new_period)
{
	uint64_t told_ns = 0;
	struct cpu_clock clock = { .period_ns = NS_PER_MS, .current_period_ns = &told_ns };
	for (uint32_t thinning = 1; thinning <= 4; thinning++) {
		cpu_clock_vary(&clock, clock.next_change_ns, thinning);
		assert_in_range(told_ns, thinning * 799 * NS_PER_US, thinning * 1201 * NS_PER_US);
	}
	uint64_t last_ns = told_ns;
	cpu_clock_vary(&clock, clock.next_change_ns - 1, 1);
	assert_int_equal(told_ns, last_ns);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_program_is_told_each_new_period) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
