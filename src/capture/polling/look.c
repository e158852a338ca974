#include "capture/polling/look.h"

#include <errno.h>
#include <time.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/parallel.h"

#define MOST_ATTEMPTS 12
#define LEAST_SHARE 32
#define PATIENCE_NS NS_PER_S
/* Running time is charged at a tick, which comes at least every 10 ms. */
#define WATCH_NS (12 * NS_PER_MS)

struct attempt {
	struct looker *looker;
	struct look **looks; /* stb_ds array */
};

void looker_deinit(struct looker *looker)
{
	tracer_destroy(looker->tracer);
	arrfree(looker->overdue);
}

static void observe(void *context, size_t index)
{
	static const enum look_outcome outcomes[] = { [SIGHTED_GONE] = LOOK_GONE,
						      [SIGHTED_RUNNING] = LOOK_UNSTOPPED,
						      [SIGHTED_BLOCKED] = LOOK_BLOCKED };
	const struct attempt *attempt = context;
	struct look *look = attempt->looks[index];
	look->outcome = LOOK_GONE;
	if (task_read_schedstat(&look->task, &look->schedstat))
		look->outcome = outcomes[observe_thread(&look->task, &look->schedstat,
							attempt->looker->stack_limit_bytes,
							&look->stat, &look->stack)];
	look->state = look->outcome == LOOK_BLOCKED ? STATE_BLOCKED : STATE_RUNNING;
}

static ptrdiff_t find_overdue(const struct looker *looker, pid_t tid)
{
	array_each(overdue, looker->overdue)
		if (*overdue == tid)
			return overdue - looker->overdue;
	return -1;
}

/* Frees a stop that came too late, and says so. */
static bool drop_if_overdue(struct looker *looker, struct stop *stop)
{
	ptrdiff_t index = find_overdue(looker, stop->tid);
	if (index < 0)
		return false;
	arrdelswap(looker->overdue, index);
	stop_destroy(stop);
	return true;
}

static void take_answer(struct look *look, struct stop *stop)
{
	if (stop->errnum == EAGAIN || stop->errnum == ESRCH) {
		look->outcome = LOOK_UNSTOPPED;
		look->stack.end = STACK_MOVED_ON;
	} else if (stop->errnum) {
		look->outcome = LOOK_REFUSED;
	} else {
		look->outcome = LOOK_STOPPED;
		taken_stack_deinit(&look->stack);
		look->stack = stop->stack;
		stop->stack.bytes = NULL;
	}
	stop_destroy(stop);
}

static size_t request_stops(const struct attempt *attempt)
{
	size_t requested = 0;
	array_each(each, attempt->looks) {
		struct look *look = *each;
		if (look->outcome != LOOK_UNSTOPPED)
			continue;
		look->outcome = LOOK_NO_ANSWER;
		if (find_overdue(attempt->looker, look->task.tid) >= 0)
			continue;
		struct stop *stop = xcalloc(1, sizeof *stop);
		*stop = (struct stop){ .pid = look->task.pid,
				       .tid = look->task.tid,
				       .initial_sp = look->stat.initial_sp,
				       .tag = each - attempt->looks };
		tracer_request(attempt->looker->tracer, stop);
		requested++;
	}
	return requested;
}

static void stop_those_running(const struct attempt *attempt)
{
	struct looker *looker = attempt->looker;
	struct stop *stop;
	while ((stop = tracer_collect(looker->tracer, 0)))
		drop_if_overdue(looker, stop);
	size_t awaited = request_stops(attempt);
	while (awaited && (stop = tracer_collect(looker->tracer, PATIENCE_NS))) {
		if (drop_if_overdue(looker, stop))
			continue;
		take_answer(attempt->looks[stop->tag], stop);
		awaited--;
	}
	array_each(look, attempt->looks)
		if (awaited && (*look)->outcome == LOOK_NO_ANSWER &&
		    find_overdue(looker, (*look)->task.tid) < 0)
			arrput(looker->overdue, (*look)->task.tid);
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
static void tell_runnable_from_running(struct look *looks, size_t count)
{
	AUTO_ARRAY struct watched {
		struct look *look;
		struct schedstat before;
	} *watched = NULL;
	for (struct look *look = looks; look < looks + count; look++) {
		struct watched one = { .look = look };
		if (look->outcome >= LOOK_STOPPED && task_read_schedstat(&look->task, &one.before))
			arrput(watched, one);
	}
	if (watched)
		nanosleep(&(struct timespec){ .tv_nsec = WATCH_NS }, NULL);
	array_each(one, watched)
		if (waited_more_than_ran(&one->look->task, &one->before))
			one->look->state = STATE_RUNNABLE;
}

void look_at_threads(struct looker *looker, struct look *looks, size_t count)
{
	struct attempt attempt = { .looker = looker };
	for (size_t i = 0; i < count; i++)
		arrput(attempt.looks, &looks[i]);
	for (int i = 0; i < MOST_ATTEMPTS && attempt.looks; i++) {
		parallel_for(arrlenu(attempt.looks), looker->workers, LEAST_SHARE, observe,
			     &attempt);
		if (looker->tracer)
			stop_those_running(&attempt);
		AUTO_ARRAY struct look **tried = TAKE(attempt.looks);
		array_each(look, tried)
			if ((*look)->outcome != LOOK_GONE && (*look)->stack.end == STACK_MOVED_ON)
				arrput(attempt.looks, *look);
	}
	arrfree(attempt.looks);
	tell_runnable_from_running(looks, count);
}
