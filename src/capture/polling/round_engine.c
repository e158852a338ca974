#include "capture/polling/round_engine.h"

#include <errno.h>
#include <sys/timerfd.h>

#include "base/containers.h"
#include "capture/polling/sources/snapshots.h"
#include "capture/polling/threads/discovery.h"
#include "capture/polling/threads/program.h"
#include "capture/polling/threads/states.h"
#include "capture/polling/threads/waits.h"

#define BATCH_THREADS 512 /* bounds the copies in memory */
/* For each sort of slow look-up. No polling is held up here. */
#define LOOK_UP_NS (200 * NS_PER_MS)

struct round_engine {
	struct engine engine;
	struct poller poller;
	struct snapshot_source source;
	uint64_t next_round_ns;
};

struct round {
	struct poller *poller;
	uint64_t start_ns;
	bool has_mappings;
	struct mutex_wait *mutex_waits; /* stb_ds array; the tags are the threads' keys */
};

/* Comes after the stacks are copied, so that the mappings have whatever code those had reached. */
static void follow_program(struct round *round, struct polled_thread *thread)
{
	struct task_stat stat;
	if (round->has_mappings || !task_read_stat(&thread->task, &stat) || stat.is_exiting)
		return;
	refresh_program(round->poller, thread, &stat, REFRESH_FULLY);
	round->has_mappings = true;
}

static void send_snapshot(struct round *round, struct snapshot *snapshot)
{
	const struct capture_sink *sink = round->poller->sink;
	struct polled_thread *thread = snapshot->thread;
	struct taken_stack *stack = &snapshot->stack;
	if (strcmp(thread->report.name, snapshot->stat.name) != 0) {
		memcpy(thread->report.name, snapshot->stat.name, sizeof thread->report.name);
		sink->thread(sink->context, &thread->report);
	}
	bool is_same_program = snapshot->stat.code_start == thread->process->code_start &&
			       snapshot->stat.initial_sp == thread->process->initial_sp;
	if (!stack->end && !is_same_program)
		stack->end = STACK_MOVED_ON;
	if (stack->end == STACK_MOVED_ON)
		stack->copy = (struct stack_copy){ 0 };
	struct capture_sample sample = {
		.thread_key = thread->report.id.key,
		.times = { { .start_ns = round->start_ns,
			     .threshold_ns = 1,
			     .wait = thread->seen.slices,
			     .state = snapshot->state } },
		.time_count = 1,
		.stack = stack->copy,
		.end = stack->end,
		.is_unsampled = snapshot->no_stack,
		.round_flags = ROUND_THREAD | snapshot->no_stack << ROUND_NO_STACK_SHIFT |
			       (snapshot->stat.state == 'D' ? ROUND_UNINTERRUPTIBLE : 0),
	};
	if (snapshot->state != STATE_BLOCKED) {
		sink->sample(sink->context, &sample);
		return;
	}
	struct holder holder = sample_wait(round->poller, thread, stack, sample);
	if (holder.holding == HOLDS_MUTEX)
		arrput(round->mutex_waits,
		       ((struct mutex_wait){ thread->task.tid, holder.tid, thread->seen,
					     stack->facts, sample.thread_key }));
}

/* Empties the array. */
static void take_batch(struct round_engine *rounds, struct round *round, struct snapshot *batch)
{
	/* Which runtime it runs must be known before its stacks are taken. */
	array_each(snapshot, batch)
		if (!snapshot->thread->process->code_start)
			follow_program(&(struct round){ .poller = round->poller },
				       snapshot->thread);
	take_snapshots(&rounds->source, batch);
	array_each(snapshot, batch)
		follow_program(round, snapshot->thread);
	array_each(snapshot, batch) {
		if (snapshot->state == STATE_GONE)
			end_polled(round->poller, snapshot->thread, round->start_ns);
		else
			send_snapshot(round, snapshot);
		taken_stack_deinit(&snapshot->stack);
	}
	array_clear(batch);
}

static void on_deadlock(void *context, const size_t *tags)
{
	const struct round *round = context;
	struct capture_sample sample = { .thread_key = tags[0],
					 .times = { { .start_ns = round->start_ns,
						      .threshold_ns = 1 } },
					 .time_count = 1,
					 .is_unsampled = true,
					 .round_flags = ROUND_DEADLOCK };
	round->poller->sink->sample(round->poller->sink->context, &sample);
}

/* Its pid may be another process's by now. */
static bool is_target_there(struct poller *poller, pid_t pid)
{
	const struct polled_process *process = hmget(poller->processes, pid);
	struct task_stat stat;
	return process && task_read_stat(&(struct task){ .pid = pid, .tid = pid }, &stat) &&
	       stat.start_ns == process->start_ns;
}

static void take_round(struct round_engine *rounds, uint64_t start_ns)
{
	struct poller *poller = &rounds->poller;
	pid_t pid = poller->options->pids[0];
	struct round round = { .poller = poller, .start_ns = start_ns };
	bool is_there = is_target_there(poller, pid);
	if (is_there)
		add_threads(poller, &pid, 1);
	AUTO_ARRAY struct snapshot *batch = NULL;
	map_each(entry, poller->threads) {
		if (is_there)
			arrput(batch, (struct snapshot){ .thread = entry->value });
		else
			end_polled(poller, entry->value, start_ns);
		if (arrlen(batch) == BATCH_THREADS)
			take_batch(rounds, &round, batch);
	}
	take_batch(rounds, &round, batch);
	find_deadlocks(pid, round.mutex_waits, on_deadlock, &round);
	arrfree(round.mutex_waits);
	remove_gone_threads(poller);
}

static void schedule(struct round_engine *rounds, uint64_t time_ns)
{
	rounds->next_round_ns = time_ns;
	struct itimerspec next = { .it_value = monotonic_deadline(time_ns) };
	timerfd_settime(rounds->engine.fd, TFD_TIMER_ABSTIME, &next, NULL);
}

static void rounds_drain(struct engine *engine)
{
	struct round_engine *rounds = (struct round_engine *)engine;
	struct rounds *plan = rounds->poller.options->rounds;
	uint64_t now_ns = monotonic_ns();
	if (!plan->left || now_ns < rounds->next_round_ns)
		return;
	take_round(rounds, now_ns);
	plan->left--;
	schedule(rounds, MAX(rounds->next_round_ns + plan->interval_ns, monotonic_ns()));
}

static struct error *rounds_start(struct engine *engine)
{
	struct round_engine *rounds = (struct round_engine *)engine;
	add_threads(&rounds->poller, rounds->poller.options->pids, 1);
	rounds->poller.has_started = true;
	schedule(rounds, monotonic_ns());
	return NULL;
}

/* There are no totals to report, only that the threads are no longer followed. */
static struct error *rounds_checkpoint(struct engine *engine,
				       uint64_t time_ns __attribute__((unused)), bool is_last)
{
	struct poller *poller = &((struct round_engine *)engine)->poller;
	if (!is_last)
		return NULL;
	map_each(entry, poller->threads) {
		entry->value->report.is_last = true;
		poller->sink->thread(poller->sink->context, &entry->value->report);
	}
	return NULL;
}

static void rounds_destroy(struct engine *engine)
{
	struct round_engine *rounds = (struct round_engine *)engine;
	snapshot_source_deinit(&rounds->source);
	remove_all_threads(&rounds->poller);
	poller_deinit(&rounds->poller);
	close(engine->fd);
	free(rounds);
}

static struct error *rounds_create(const struct capture_options *options,
				   const struct capture_sink *sink, struct engine **result)
{
	TRY(check_pollable(options));
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (timer < 0)
		return error_errno(errno, "cannot make a timer");
	struct round_engine *rounds = xcalloc(1, sizeof *rounds);
	rounds->engine = (struct engine){ .type = &round_engine_type,
					  .fd = timer,
					  .drain_interval_ms = 1000 };
	struct poller *poller = &rounds->poller;
	poller_init(poller, options, sink);
	poller->objects.peers.for_sockets.extra_ns = LOOK_UP_NS;
	poller->objects.peers.for_other_ends.extra_ns = LOOK_UP_NS;
	poller->for_holders.extra_ns = LOOK_UP_NS;
	snapshot_source_init(&rounds->source, poller);
	*result = &rounds->engine;
	return NULL;
}

const struct engine_type round_engine_type = { "proc",	     rounds_create,	rounds_start,
					       rounds_drain, rounds_checkpoint, rounds_destroy };
