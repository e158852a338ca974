#include "capture/polling/threads/interval.h"

#include "unit.h"

/* A made-up thread, which starts on a CPU. */
struct life {
	struct switch_history history;
	struct switch_counts counts;
	struct schedstat totals;
};

struct step {
	uint64_t running_us, runnable_us, sleeps, preemptions, slices;
	bool is_blocked;
};

#define LIFE struct life life = { .totals.slices = 1 }
#define POLL(...) poll_after_2ms(&life, (struct step){ __VA_ARGS__ })

static struct interval poll_after_2ms(struct life *life, struct step step)
{
	struct schedstat before = life->totals;
	life->totals.running_ns += step.running_us * NS_PER_US;
	life->totals.runnable_ns += step.runnable_us * NS_PER_US;
	life->totals.slices += step.slices;
	life->counts.sleeps += step.sleeps;
	life->counts.preemptions += step.preemptions;
	struct interval interval = interval_between(&before, &life->totals, 2 * NS_PER_MS);
	explain_interval(&interval, &life->history, life->counts, life->totals.slices,
			 step.is_blocked);
	return interval;
}

static void assert_split(struct interval interval, uint64_t woken_us, uint64_t preempted_us)
{
	assert_int_equal(interval.woken_ns, woken_us * NS_PER_US);
	assert_int_equal(interval.preempted_ns, preempted_us * NS_PER_US);
}

TEST(a_wait_for_a_cpu_goes_by_the_switch_that_began_it)
{
	LIFE;
	assert_split(POLL(.running_us = 1000, .sleeps = 1), 0, 0);
	assert_split(POLL(.running_us = 0), 0, 0);
	assert_split(POLL(.running_us = 900, .runnable_us = 3000, .slices = 1, .preemptions = 1),
		     3000, 0);
	assert_split(POLL(.running_us = 900, .runnable_us = 500, .slices = 1, .sleeps = 1,
			  .is_blocked = true),
		     0, 500);
}

TEST(of_both_sorts_only_what_predates_the_interval_is_known)
{
	LIFE;
	assert_split(POLL(.running_us = 1000, .runnable_us = 700, .sleeps = 1, .preemptions = 1,
			  .slices = 2),
		     0, 0);
	POLL(.running_us = 1000, .sleeps = 1);
	assert_split(POLL(.running_us = 900, .runnable_us = 5000, .preemptions = 1, .slices = 2),
		     3000, 0);
}

TEST(a_thread_that_keeps_yielding_is_not_taken_for_preempted)
{
	LIFE;
	for (int i = 0; i < 100; i++)
		POLL(.running_us = 2000);
	assert_split(POLL(.running_us = 100, .runnable_us = 1900, .preemptions = 1, .slices = 1), 0,
		     1900);
	for (int i = 0; i < 3; i++)
		POLL(.running_us = 100, .runnable_us = 1900, .preemptions = 1, .slices = 1);
	POLL(.running_us = 100, .preemptions = 1);
	assert_split(POLL(.running_us = 100, .runnable_us = 3000, .slices = 1), 0, 0);
}

TEST(time_that_a_hypervisor_took_is_no_sleep)
{
	LIFE;
	struct interval stolen = POLL(.running_us = 500);
	assert_int_equal(stolen.blocked_ns, 1500 * NS_PER_US);
	assert_false(stolen.may_have_slept);
	assert_false(POLL(.running_us = 500, .preemptions = 1, .slices = 1).may_have_slept);
	assert_true(POLL(.running_us = 500, .sleeps = 1).may_have_slept);
	assert_true(POLL(.running_us = 500, .slices = 1).may_have_slept);
	assert_false(POLL(.running_us = 500).may_have_slept);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_for_a_cpu_goes_by_the_switch_that_began_it),
		cmocka_unit_test(of_both_sorts_only_what_predates_the_interval_is_known),
		cmocka_unit_test(a_thread_that_keeps_yielding_is_not_taken_for_preempted),
		cmocka_unit_test(time_that_a_hypervisor_took_is_no_sleep),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
