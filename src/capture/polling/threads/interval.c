#include "capture/polling/threads/interval.h"

#include <sys/param.h>

enum {
	SLEPT = 1,
	PREEMPTED = 2,
};

/* The scheduler's shortest slice. A thread that keeps leaving sooner may well be yielding. */
#define SHORTEST_SLICE_NS (700 * NS_PER_US)
#define SPARE_SLICES 4 /* since another thread that wakes up can cut one short */

struct interval interval_between(const struct schedstat *before, const struct schedstat *now,
				 uint64_t length_ns)
{
	struct interval interval = { .length_ns = length_ns,
				     .running_ns = less(now->running_ns, before->running_ns),
				     .runnable_ns = less(now->runnable_ns, before->runnable_ns),
				     .slices = less(now->slices, before->slices) };
	interval.blocked_ns = less(length_ns, interval.running_ns + interval.runnable_ns);
	return interval;
}

static bool may_be_yielding(struct switch_history *history, uint64_t running_ns,
			    uint64_t preemptions)
{
	uint64_t earned_ns = history->spare_running_ns + running_ns;
	uint64_t due_ns = preemptions * SHORTEST_SLICE_NS;
	history->spare_running_ns = MIN(less(earned_ns, due_ns), SPARE_SLICES * SHORTEST_SLICE_NS);
	history->may_be_yielding = preemptions ? earned_ns < due_ns : history->may_be_yielding;
	return history->may_be_yielding;
}

void explain_interval(struct interval *interval, struct switch_history *history,
		      struct switch_counts now, uint64_t slices, bool is_blocked)
{
	uint64_t sleeps = less(now.sleeps, history->counts.sleeps);
	uint64_t preemptions = less(now.preemptions, history->counts.preemptions);
	unsigned before = history->off_cpu;
	unsigned since = (sleeps ? SLEPT : 0) | (preemptions ? PREEMPTED : 0);
	bool is_off_cpu = now.sleeps + now.preemptions >= slices;
	history->counts = now;
	history->off_cpu = !is_off_cpu ? 0 : is_blocked ? SLEPT : since ?: before;
	interval->may_have_slept = is_blocked || ((before | since) & SLEPT);

	/* A wait for a CPU enters the totals when it ends, so the last switch may not be in yet. */
	unsigned ended = before | (sleeps > (history->off_cpu == SLEPT) ? SLEPT : 0) |
			 (preemptions > (history->off_cpu == PREEMPTED) ? PREEMPTED : 0);
	uint64_t by_reason_ns[(SLEPT | PREEMPTED) + 1] = { 0 };
	if (ended != (SLEPT | PREEMPTED))
		by_reason_ns[ended] = interval->runnable_ns;
	else /* what does not fit into the interval is from the wait that it began in */
		by_reason_ns[before] = less(interval->runnable_ns, interval->length_ns);
	interval->woken_ns = by_reason_ns[SLEPT];
	interval->preempted_ns = may_be_yielding(history, interval->running_ns, preemptions)
					 ? 0
					 : by_reason_ns[PREEMPTED];
}
