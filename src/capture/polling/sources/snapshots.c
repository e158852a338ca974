#include "capture/polling/sources/snapshots.h"

#include <errno.h>
#include <poll.h>

#include "base/containers.h"
#include "base/parallel.h"
#include "capture/polling/threads/scripts.h"

#define MOST_ATTEMPTS 12
#define LEAST_SHARE 32
#define PATIENCE_NS NS_PER_S
#define SAMPLE_AFTER_NS (250 * NS_PER_US)
#define RECHECK_MS 2
/* A thread that ran this long and gave no sample is where this user may not sample it. */
#define IN_KERNEL_NS (50 * NS_PER_MS)
/* Running time is charged at a tick, which comes at least every 10 ms. */
#define TIMING_NS (12 * NS_PER_MS)

struct attempt {
	struct snapshot_source *source;
	struct snapshot **snapshots; /* stb_ds array */
};

struct awaited_sample {
	struct snapshot *snapshot;
	struct single_sample single;
};

void snapshot_source_init(struct snapshot_source *source, struct poller *poller)
{
	uint32_t limit_bytes = poller->options->stack_limit_bytes;
	*source = (struct snapshot_source){
		.poller = poller,
		.attributes = cpu_clock_attributes(SAMPLE_AFTER_NS, limit_bytes),
		.tracer = poller->options->may_stop_threads ? tracer_create(limit_bytes) : NULL
	};
}

void snapshot_source_deinit(struct snapshot_source *source)
{
	tracer_destroy(source->tracer);
}

static void read_snapshot(void *context, size_t index)
{
	const struct attempt *attempt = context;
	struct snapshot *snapshot = attempt->snapshots[index];
	struct polled_thread *thread = snapshot->thread;
	snapshot->state = !task_read_schedstat(&thread->task, &thread->seen)
				  ? STATE_GONE
				  : read_thread(&thread->task, &thread->seen,
						attempt->source->poller->options->stack_limit_bytes,
						&snapshot->stat, &snapshot->stack);
	snapshot->no_stack = snapshot->state == STATE_RUNNING ? NO_STACK_FORBIDDEN : NO_STACK_NONE;
}

static void give_end(struct snapshot *snapshot, enum stack_end end)
{
	snapshot->no_stack = NO_STACK_NONE;
	snapshot->stack.end = end;
}

/* After the native stacks, since the sink serves one thread at a time. */
static void add_scripts(const struct attempt *attempt)
{
	struct poller *poller = attempt->source->poller;
	array_each(each, attempt->snapshots) {
		struct snapshot *snapshot = *each;
		struct polled_thread *thread = snapshot->thread;
		if (snapshot->state == STATE_BLOCKED)
			add_blocked_script(poller, thread, &thread->seen, &snapshot->stack);
		if (snapshot->state != STATE_RUNNING)
			continue;
		if (take_running_script(poller, thread, &snapshot->stack))
			give_end(snapshot, STACK_WHOLE);
		else if (thread->runs_script)
			give_end(snapshot, STACK_MOVED_ON);
	}
}

/* Returns whether there is nothing more to wait for. */
static bool check_sample(const struct snapshot_source *source, struct awaited_sample *awaited)
{
	struct snapshot *snapshot = awaited->snapshot;
	struct polled_thread *thread = snapshot->thread;
	struct task_stat stat;
	struct schedstat now;
	bool runs = task_read_stat(&thread->task, &stat) && stat.state == 'R' &&
		    task_read_schedstat(&thread->task, &now);
	if (single_sample_take(&awaited->single, thread->process, &snapshot->stack))
		snapshot->no_stack = NO_STACK_NONE;
	else if (!runs)
		give_end(snapshot, STACK_MOVED_ON);
	else if (source->attributes.exclude_kernel &&
		 now.running_ns > thread->seen.running_ns + IN_KERNEL_NS)
		give_end(snapshot, STACK_IN_KERNEL);
	return !snapshot->no_stack;
}

/* Empties the array. */
static void await_samples(const struct snapshot_source *source, struct awaited_sample *awaited)
{
	for (uint64_t until_ns = monotonic_ns() + PATIENCE_NS; arrlen(awaited);) {
		poll(&(struct pollfd){ .fd = awaited->single.fd, .events = POLLIN }, 1, RECHECK_MS);
		bool is_late = monotonic_ns() > until_ns;
		for (ptrdiff_t i = arrlen(awaited); i--;) {
			if (check_sample(source, &awaited[i]) || is_late) {
				single_sample_deinit(&awaited[i].single);
				arrdelswap(awaited, i);
			}
		}
	}
}

/* As many at once as the limits on files and locked memory allow. */
static void sample_those_running(const struct attempt *attempt)
{
	struct snapshot_source *source = attempt->source;
	AUTO_ARRAY struct awaited_sample *awaited = NULL;
	array_each(each, attempt->snapshots) {
		struct awaited_sample one = { .snapshot = *each };
		pid_t tid = one.snapshot->thread->task.tid;
		if (!one.snapshot->no_stack)
			continue;
		/* Only now, since the first perf event on a machine is slow to open. */
		if (!source->has_perf &&
		    !(source->has_perf = !fit_to_privileges(&source->attributes)))
			return;
		bool has_room = arrlen(awaited) < source->poller->spare_fds;
		bool is_open = has_room && single_sample_init(&one.single, source->attributes, tid);
		if (!is_open && arrlen(awaited)) {
			await_samples(source, awaited);
			is_open = single_sample_init(&one.single, source->attributes, tid);
		}
		if (is_open) {
			one.snapshot->no_stack = NO_STACK_NO_ANSWER;
			arrput(awaited, one);
		} else if (errno == ESRCH) {
			give_end(one.snapshot, STACK_MOVED_ON);
		}
	}
	await_samples(source, awaited);
}

static bool needs_stop(const struct snapshot *snapshot)
{
	return snapshot->state == STATE_RUNNING &&
	       (snapshot->no_stack || snapshot->stack.end == STACK_IN_KERNEL ||
		snapshot->stack.copy.cut_at_limit);
}

static void take_stop(struct snapshot *snapshot, struct stop *stop)
{
	if (stop->errnum == EAGAIN || stop->errnum == ESRCH) {
		give_end(snapshot, STACK_MOVED_ON);
	} else if (stop->errnum) {
		snapshot->no_stack = snapshot->no_stack ? NO_STACK_REFUSED : NO_STACK_NONE;
	} else {
		snapshot->no_stack = NO_STACK_NONE;
		taken_stack_deinit(&snapshot->stack);
		snapshot->stack = stop->stack;
		stop->stack.bytes = NULL;
	}
}

static void end_stop(struct poller *poller, struct stop *stop)
{
	struct polled_thread *thread = hmget(poller->threads, stop->tid);
	if (thread)
		thread->is_being_stopped = false;
	stop_destroy(stop);
}

static void stop_those_running(const struct attempt *attempt)
{
	struct snapshot_source *source = attempt->source;
	struct stop *stop;
	while ((stop = tracer_collect(source->tracer, 0)))
		end_stop(source->poller, stop); /* it came too late for an earlier round */
	struct {
		pid_t key;
		struct snapshot *value;
	} *awaited = NULL;
	array_each(each, attempt->snapshots) {
		struct snapshot *snapshot = *each;
		if (!needs_stop(snapshot))
			continue;
		snapshot->no_stack = snapshot->no_stack ? NO_STACK_NO_ANSWER : NO_STACK_NONE;
		if (snapshot->thread->is_being_stopped)
			continue;
		request_stop(source->tracer, snapshot->thread, 0);
		hmput(awaited, snapshot->thread->task.tid, snapshot);
	}
	while (hmlen(awaited) && (stop = tracer_collect(source->tracer, PATIENCE_NS))) {
		struct snapshot *snapshot = hmget(awaited, stop->tid);
		if (snapshot)
			take_stop(snapshot, stop);
		map_remove(awaited, stop->tid);
		end_stop(source->poller, stop);
	}
	hmfree(awaited);
}

static bool waited_more_than_ran(struct task *task, const struct schedstat *before)
{
	struct schedstat after;
	struct task_stat stat;
	if (!task_read_schedstat(task, &after))
		return false;
	/* A wait is added to the totals only when it ends. */
	if (after.slices == before->slices && after.running_ns == before->running_ns)
		return task_read_stat(task, &stat) && stat.state == 'R';
	return after.runnable_ns - before->runnable_ns > after.running_ns - before->running_ns;
}

/* /proc calls both "R". At any one instant dwell has a CPU that one of them would have had. */
static void tell_runnable_from_running(struct snapshot *snapshots)
{
	AUTO_ARRAY struct timed {
		struct snapshot *snapshot;
		struct schedstat before;
	} *timed = NULL;
	array_each(snapshot, snapshots) {
		struct timed one = { .snapshot = snapshot };
		if (snapshot->state == STATE_RUNNING &&
		    task_read_schedstat(&snapshot->thread->task, &one.before))
			arrput(timed, one);
	}
	if (timed)
		nanosleep(&(struct timespec){ .tv_nsec = TIMING_NS }, NULL);
	array_each(one, timed)
		if (waited_more_than_ran(&one->snapshot->thread->task, &one->before))
			one->snapshot->state = STATE_RUNNABLE;
}

void take_snapshots(struct snapshot_source *source, struct snapshot *snapshots)
{
	struct attempt attempt = { .source = source };
	array_each(snapshot, snapshots)
		arrput(attempt.snapshots, snapshot);
	for (int i = 0; i < MOST_ATTEMPTS && attempt.snapshots; i++) {
		parallel_for(arrlenu(attempt.snapshots), source->poller->options->workers,
			     LEAST_SHARE, read_snapshot, &attempt);
		add_scripts(&attempt);
		sample_those_running(&attempt);
		if (source->tracer)
			stop_those_running(&attempt);
		AUTO_ARRAY struct snapshot **tried = TAKE(attempt.snapshots);
		array_each(snapshot, tried)
			if ((*snapshot)->state != STATE_GONE &&
			    (*snapshot)->stack.end == STACK_MOVED_ON)
				arrput(attempt.snapshots, *snapshot);
	}
	arrfree(attempt.snapshots);
	tell_runnable_from_running(snapshots);
}
