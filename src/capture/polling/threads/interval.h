/*
 * What passed between two polls of a thread, as far as the scheduler's totals tell.
 *
 * They give one sum for all waiting for a CPU. That after a wake-up belongs to the stack that
 * slept, and that after a preemption to the stack that ran, so the counts of switches sort it.
 */
#pragma once
#include "base/clock.h"
#include "target/task.h"

#define LONGEST_LAG_NS (20 * NS_PER_MS) /* of the scheduler's totals: two of its slowest ticks */

struct interval {
	uint64_t length_ns, running_ns, runnable_ns, slices;
	uint64_t blocked_ns; /* the rest, which takes in what a hypervisor stole */

	uint64_t woken_ns, preempted_ns; /* the parts of runnable_ns that are known to be such */
	bool may_have_slept;
};

/* All zeros for a newborn thread. */
struct switch_history {
	struct switch_counts counts;
	unsigned off_cpu; /* a bit for each reason why it may be off its CPU; 0 if it is on one */
	uint64_t spare_running_ns; /* beyond what its latest preemptions took to come about */
	bool may_be_yielding;
};

static inline uint64_t less(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

struct interval interval_between(const struct schedstat *before, const struct schedstat *now,
				 uint64_t length_ns);

/* Fills in the last three fields, and brings the history up to now. `slices` is the total. */
void explain_interval(struct interval *interval, struct switch_history *history,
		      struct switch_counts now, uint64_t slices, bool is_blocked);
