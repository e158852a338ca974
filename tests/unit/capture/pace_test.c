#include "capture/bpf/pace.h"

#include "unit.h"

TEST(a_machine_with_room_gets_the_full_budget)
{
	for (uint32_t cpus = 1; cpus <= 64; cpus *= 2) {
		struct pace pace = pace_for(cpus / 4.0, cpus);
		assert_int_equal(pace.pool_hz, 2500);
		assert_int_equal(pace.thinning, 1);
		assert_int_equal(pace.unwinding_turns, 0);
	}
	assert_int_equal(pace_for(0, 2).thinning, 1);
}

TEST(a_crowded_machine_gets_what_its_cpus_can_pay_for)
{
	assert_int_equal(pace_for(0.75, 2).pool_hz, 1500);
	assert_int_equal(pace_for(1, 2).pool_hz, 500);
	assert_int_equal(pace_for(2, 2).pool_hz, 500);
	assert_int_equal(pace_for(2, 2).unwinding_turns, 4);
	assert_int_equal(pace_for(128, 128).pool_hz, 2500);
}

TEST(any_number_of_busy_cpus_gives_the_samples_of_8_to_16)
{
	for (uint32_t busy = 17; busy <= 4096; busy++)
		assert_in_range(2 * busy / pace_for(busy, 4096).thinning, 17, 32);
}

TEST(ticks_that_a_hypervisor_held_back_do_not_thin_a_small_machine)
{
	assert_int_equal(pace_for(500, 2).thinning, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_machine_with_room_gets_the_full_budget),
		cmocka_unit_test(a_crowded_machine_gets_what_its_cpus_can_pay_for),
		cmocka_unit_test(any_number_of_busy_cpus_gives_the_samples_of_8_to_16),
		cmocka_unit_test(ticks_that_a_hypervisor_held_back_do_not_thin_a_small_machine),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
