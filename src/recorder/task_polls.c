#include "recorder/task_polls.h"

#include <time.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/round_flags.h"

/* On average: polls at fixed times would keep meeting a program's timers in the same state. */
#define TASK_POLL_INTERVAL_NS (20 * NS_PER_MS)
/* Polls are at least so many times their own CPU time apart. */
#define TASK_POLL_THRIFT 50

static uint64_t own_cpu_ns(void)
{
	struct timespec used;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * NS_PER_S + used.tv_nsec;
}

struct task_poll {
	struct samples *samples;
	const struct watched_thread *thread;
	uint64_t time_ns, interval_ns;
	bool is_dump;
};

static void add_task(void *context, const struct polled_task *task)
{
	const struct task_poll *poll = context;
	samples_add_task(poll->samples, poll->thread, task, poll->time_ns, poll->interval_ns,
			 poll->is_dump);
}

static bool visit_tasks(struct task_poll *poll)
{
	return runtime_reader_visit_tasks(symbolizer_runtimes(poll->samples->symbolizer),
					  samples_ids_of(poll->samples, poll->thread),
					  poll->is_dump, add_task, poll);
}

void poll_tasks(struct task_polls *polls, struct samples *samples)
{
	struct runtime_reader *reader = symbolizer_runtimes(samples->symbolizer);
	uint64_t now_ns = monotonic_ns();
	if (now_ns < polls->next_ns)
		return;
	uint64_t last_ns = polls->last_ns, cpu_ns = own_cpu_ns();
	polls->has_tasks = !last_ns;
	for (ptrdiff_t i = 0; last_ns && reader->walk && i < hmlen(samples->threads->by_key); i++) {
		const struct watched_thread *thread = &samples->threads->by_key[i];
		uint64_t born_ns = samples->journal->dictionary.threads[thread->id].start_ns;
		polls->has_tasks |= visit_tasks(
			&(struct task_poll){ samples, thread, now_ns,
					     now_ns - MIN(MAX(last_ns, born_ns), now_ns), false });
	}
	/* One poll that a hypervisor held up must not put the next off for seconds. */
	uint64_t cost_ns = own_cpu_ns() - cpu_ns;
	uint64_t interval_ns =
		MAX(TASK_POLL_INTERVAL_NS, TASK_POLL_THRIFT * MIN(cost_ns, polls->last_cost_ns));
	polls->last_cost_ns = cost_ns;
	polls->last_ns = now_ns;
	polls->next_ns = now_ns + interval_ns / 100 * (50 + arc4random_uniform(100));
}

void count_tasks(struct samples *samples, uint64_t thread_key)
{
	struct task_poll poll = { samples, threads_find(samples->threads, thread_key),
				  monotonic_ns(), ROUND_TASK_WEIGHT, true };
	if (poll.thread)
		visit_tasks(&poll);
}
