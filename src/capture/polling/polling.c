#include "capture/polling/polling.h"

#include <signal.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/polling/counting.h"
#include "capture/polling/program.h"
#include "capture/polling/stop_source.h"
#include "capture/polling/wakers.h"
#include "target/proc.h"

/* What has been idle for a time is looked at again after this part of that time. */
#define BACK_OFF 16
#define LONGEST_PROCESS_PAUSE_NS (20 * NS_PER_MS)
#define LONGEST_THREAD_PAUSE_NS (100 * NS_PER_MS)
/* Both grow with the process, to keep a very large one cheap. */
#define PROCESS_PAUSE_PER_THREAD_NS (10 * NS_PER_US)
#define THREAD_PAUSE_PER_THREAD_NS (200 * NS_PER_US)
#define LONGEST_LAG_NS (20 * NS_PER_MS) /* of the scheduler's totals: two of its slowest ticks */
#define SECOND_LOOK_NS (30 * NS_PER_MS)
#define MOST_VOID_LOOKS 3 /* so that a JIT that never stops mapping code is still seen */

static uint64_t less(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

/* What passed between two looks. */
struct interval {
	uint64_t length_ns, runnable_ns, blocked_ns, slices;
};

/*
 * The part of it that goes to a wait at one of its ends. If we came late, that may be because the
 * target had our CPU until it blocked. Such a look is not at a random moment, and the scheduler's
 * totals know better.
 */
static uint64_t half_of(const struct watch *watch, const struct interval *interval)
{
	uint64_t half_ns = interval->length_ns / 2;
	return watch->lateness_ns > watch->period_ns / 8 ? MIN(half_ns, interval->blocked_ns)
							 : half_ns;
}

static void update_wait(struct watch *watch, const struct polled_thread *thread,
			struct drawn_time time)
{
	watch->sink->wait_changed(watch->sink->context, thread->report.id.key, &time);
}

static void end_wait(struct watch *watch, struct polled_thread *thread, struct interval *interval)
{
	struct drawn_time wait = thread->wait;
	thread->wait = (struct drawn_time){ 0 };
	thread->second_look_ns = 0;
	if (!wait.is_open)
		return;
	uint64_t end_ns = thread->seen_ns + half_of(watch, interval);
	wait.is_open = false;
	wait.duration_ns = end_ns - wait.start_ns;
	wait.threshold_ns = wait.duration_ns + 1; /* which marks it as an estimate */
	/* Seen only once, among many switches, it stands for as many shorter waits. */
	if (wait.duration_ns <= interval->length_ns * 2)
		wait.duration_ns /= MAX(interval->slices, 1);
	update_wait(watch, thread, wait);

	if (interval->runnable_ns)
		update_wait(watch, thread,
			    (struct drawn_time){ .start_ns = end_ns,
						 .duration_ns = interval->runnable_ns /
								MAX(interval->slices, 1),
						 .threshold_ns = interval->runnable_ns + 1,
						 .wait = wait.wait,
						 .state = STATE_RUNNABLE });
	interval->runnable_ns = 0;
}

/* Sends watch->stack. Returns whether its object goes by the name of another process. */
static bool sample_wait(struct watch *watch, struct polled_thread *thread)
{
	struct taken_stack *stack = &watch->stack;
	bool awaits_exit = !stack->end && report_waker(watch, thread);
	if (!stack->end)
		find_waited_file(&watch->objects, &thread->task, &thread->seen, &stack->facts);
	struct capture_sample sample = { .thread_key = thread->report.id.key,
					 .times = { thread->wait },
					 .time_count = 1,
					 .stack = stack->copy,
					 .end = stack->end,
					 .facts = stack->facts };
	if (sample.end == STACK_NO_ACCESS)
		watch_note(watch, "dwell may not read the stacks of some blocked threads. 'dwell "
				  "doctor' says why, and what would allow it.");
	watch->sink->sample(watch->sink->context, &sample);
	return awaits_exit || *stack->facts.file.peer_name;
}

static void begin_wait(struct watch *watch, struct polled_thread *thread, uint64_t start_ns,
		       bool began_earlier)
{
	thread->wait = (struct drawn_time){ .start_ns = start_ns,
					    .wait = thread->seen.slices - thread->base.slices,
					    .state = STATE_BLOCKED,
					    .is_open = true,
					    .began_earlier = began_earlier };
	thread->was_seen_blocked = true;
	if (!thread->is_fragile && fails_if_woken(watch->stack.facts.system_call)) {
		thread->is_fragile = true;
		thread->process->fragile_threads++;
	}
	if (sample_wait(watch, thread))
		thread->second_look_ns = thread->seen_ns + SECOND_LOOK_NS;
}

/* A wait often begins between a child's fork and its exec, when that has its parent's name. */
static void take_second_look(struct watch *watch, struct polled_thread *thread)
{
	struct task_stat stat;
	thread->second_look_ns = 0;
	if (observe_thread(&thread->task, &thread->seen, watch->options->stack_limit_bytes, &stat,
			   &watch->stack) == SIGHTED_BLOCKED &&
	    !watch->stack.end)
		sample_wait(watch, thread);
}

/*
 * A thread that execs takes over the main thread's id, and brings its own totals. Those have been
 * counted under its old id, so the count goes on from here. The base may wrap below zero.
 * Returns whether that has happened.
 */
static bool skip_foreign_totals(struct polled_thread *thread, const struct schedstat *now,
				uint64_t now_ns)
{
	struct schedstat *seen = &thread->seen, *base = &thread->base;
	if (now->running_ns >= seen->running_ns && now->slices >= seen->slices &&
	    now->runnable_ns >= seen->runnable_ns &&
	    now->running_ns - seen->running_ns <= less(now_ns, thread->seen_ns) + LONGEST_LAG_NS)
		return false;
	base->running_ns += now->running_ns - seen->running_ns;
	base->runnable_ns += now->runnable_ns - seen->runnable_ns;
	base->slices += now->slices - seen->slices - 1;
	thread->explained_ns = now->running_ns;
	*seen = *now;
	seen->slices--; /* it has run */
	return true;
}

/* What a thread did while dwell was held up is not guessed from its two ends. */
static void give_up_on(struct watch *watch, struct polled_thread *thread, struct interval *interval)
{
	uint64_t *lost_ns = thread->report.totals.lost_ns;
	lost_ns[STATE_BLOCKED] += interval->blocked_ns;
	lost_ns[STATE_RUNNABLE] += interval->runnable_ns;
	if (thread->perf != PERF_COVERED)
		lost_ns[STATE_RUNNING] +=
			less(interval->length_ns, interval->blocked_ns + interval->runnable_ns);
	*interval = (struct interval){ .length_ns = watch->period_ns, .slices = 1 };
}

/*
 * A stack in code that the sink does not know yet would get no names, or the last program's. A
 * sleeper gives no other, so it is looked at again in the next round, which begins with a drain.
 */
static bool is_look_void(struct watch *watch, struct polled_thread *thread, enum sighting sighting)
{
	bool is_void = sighting == SIGHTED_BLOCKED && thread->void_looks < MOST_VOID_LOOKS &&
		       has_untold_code(watch, thread->process);
	thread->void_looks = is_void ? thread->void_looks + 1 : 0;
	if (is_void)
		thread->process->cpu_ns = thread->process->due_ns = 0;
	return is_void;
}

static void poll_thread(struct watch *watch, struct polled_thread *thread, bool must_count,
			activity_handler *on_activity, void *context)
{
	struct schedstat now;
	bool is_there = task_read_schedstat(&thread->task, &now);
	uint64_t now_ns = monotonic_ns();
	if (!is_there) {
		end_polled(watch, thread, thread->seen_ns + less(now_ns, thread->seen_ns) / 2);
		return;
	}
	if (thread->task.tid == thread->task.pid && skip_foreign_totals(thread, &now, now_ns))
		restart_counts(watch, thread);
	if (thread->wait.is_open && now.slices == thread->seen.slices) {
		thread->seen_ns = now_ns;
		if (thread->second_look_ns && now_ns >= thread->second_look_ns)
			take_second_look(watch, thread);
		return;
	}

	struct task_stat stat;
	enum sighting sighting = observe_thread(
		&thread->task, &now, watch->options->stack_limit_bytes, &stat, &watch->stack);
	if (!must_count && is_look_void(watch, thread, sighting))
		return;
	struct interval interval = { .length_ns = less(now_ns, thread->seen_ns),
				     .runnable_ns = less(now.runnable_ns, thread->seen.runnable_ns),
				     .slices = less(now.slices, thread->seen.slices) };
	interval.blocked_ns =
		less(interval.length_ns,
		     interval.runnable_ns + less(now.running_ns, thread->seen.running_ns));
	/* Only at the first look can it have been blocked all along. */
	bool has_run =
		!thread->wait.began_earlier || interval.slices || sighting == SIGHTED_RUNNING;
	if (has_run && sighting != SIGHTED_GONE &&
	    now_ns > MAX(thread->due_ns, thread->seen_ns) + SUSPENDED_NS)
		give_up_on(watch, thread, &interval);
	end_wait(watch, thread, &interval);
	thread->owed_runnable_ns += interval.runnable_ns;
	thread->seen = now;
	thread->seen_ns = now_ns;
	thread->has_news = true;
	if (sighting == SIGHTED_GONE) {
		end_polled(watch, thread, now_ns - interval.blocked_ns);
		return;
	}

	memcpy(thread->report.name, stat.name, sizeof stat.name);
	thread->has_system_time = stat.system_ns;
	look_at_counts(watch, thread, &stat);
	refresh_program(watch, thread, &stat, false);
	if (sighting == SIGHTED_BLOCKED)
		begin_wait(watch, thread,
			   now_ns - (has_run ? half_of(watch, &interval) : interval.length_ns),
			   !has_run);
	if (has_run) {
		watch_keep_files(watch, thread, true);
		on_activity(context, thread, sighting == SIGHTED_RUNNING,
			    MIN(interval.length_ns,
				interval.length_ns - interval.blocked_ns + LONGEST_LAG_NS));
	}
}

static uint64_t pause_ns(uint64_t idle_ns, uint64_t longest_ns, uint64_t for_threads_ns)
{
	return MIN(idle_ns / BACK_OFF, MAX(longest_ns, for_threads_ns));
}

/* Whether a thread may have run since the last call. */
static bool check_cpu_clock(struct polled_process *process, uint64_t now_ns)
{
	struct timespec time;
	bool is_read = clock_gettime(process->cpu_clock, &time) == 0;
	uint64_t cpu_ns = is_read ? time.tv_sec * NS_PER_S + time.tv_nsec : 0;
	bool has_run = !is_read || cpu_ns != process->cpu_ns;
	process->cpu_ns = cpu_ns;
	if (has_run)
		process->quiet_since_ns = now_ns;
	process->due_ns =
		now_ns + pause_ns(now_ns - process->quiet_since_ns, LONGEST_PROCESS_PAUSE_NS,
				  arrlen(process->threads) * PROCESS_PAUSE_PER_THREAD_NS);
	return has_run;
}

/* One that execs meanwhile loses its id, and the stop may then be long in coming. */
static bool awaits_its_stop(const struct polled_thread *thread)
{
	return thread->is_being_stopped && tgkill(thread->task.pid, thread->task.tid, 0) == 0;
}

void poll_process(struct watch *watch, struct polled_process *process, bool all,
		  activity_handler *on_activity, void *context)
{
	uint64_t now_ns = monotonic_ns();
	if (now_ns < process->due_ns && !all)
		return;
	bool is_asleep = true; /* with no thread that is watched closely */
	array_each(thread, process->threads)
		is_asleep &= (*thread)->wait.is_open && !(*thread)->second_look_ns &&
			     (*thread)->wait.start_ns + BACK_OFF * watch->period_ns < now_ns;
	bool may_have_run = !is_asleep || check_cpu_clock(process, now_ns);

	array_each(each, process->threads) {
		struct polled_thread *thread = *each;
		if (!may_have_run)
			thread->seen_ns = now_ns;
		else if (!thread->is_gone && !awaits_its_stop(thread) &&
			 (all || is_asleep || thread->void_looks || now_ns >= thread->due_ns))
			poll_thread(watch, thread, all, on_activity, context);
		else
			continue;
		uint64_t idle_ns = thread->wait.is_open ? less(now_ns, thread->wait.start_ns) : 0;
		thread->due_ns =
			now_ns + pause_ns(idle_ns, LONGEST_THREAD_PAUSE_NS,
					  arrlen(process->threads) * THREAD_PAUSE_PER_THREAD_NS);
		if (idle_ns > NS_PER_S)
			watch_keep_files(watch, thread, false);
	}
}

/*
 * Blocked time is what the scheduler's totals leave over. They lag, so a thread that has not slept
 * since its last report gains none.
 */
static void send_report(struct watch *watch, struct polled_thread *thread, uint64_t time_ns,
			bool has_slept)
{
	struct thread_report *report = &thread->report;
	uint64_t *state_ns = report->totals.state_ns, wall_ns = less(time_ns, report->begin_ns);
	uint64_t running_ns = MIN(thread->seen.running_ns - thread->base.running_ns, wall_ns);
	uint64_t runnable_ns =
		MIN(thread->seen.runnable_ns - thread->base.runnable_ns, wall_ns - running_ns);
	uint64_t rest_ns = wall_ns - running_ns - runnable_ns;
	state_ns[STATE_BLOCKED] = has_slept ? rest_ns : MIN(state_ns[STATE_BLOCKED], rest_ns);
	state_ns[STATE_RUNNING] = running_ns;
	state_ns[STATE_RUNNABLE] = runnable_ns;
	state_ns[runnable_ns > running_ns ? STATE_RUNNABLE : STATE_RUNNING] +=
		rest_ns - state_ns[STATE_BLOCKED];
	report->totals.switches = thread->seen.slices - thread->base.slices;
	thread->has_news = false;
	report_counts(watch, thread, time_ns);
	watch->sink->thread(watch->sink->context, report);
}

void report_polled(struct watch *watch, struct polled_thread *thread, bool is_last)
{
	if (!thread->has_news)
		skip_idle_counts(thread);
	if (thread->is_gone || (!thread->has_news && !is_last))
		return;
	struct proc_status status;
	struct task_stat stat;
	bool has_slept = thread->was_seen_blocked;
	if (thread->has_news && proc_read_status(thread->task.tid, &status) &&
	    task_read_stat(&thread->task, &stat)) {
		has_slept |= status.voluntary_switches != thread->voluntary_switches;
		thread->voluntary_switches = status.voluntary_switches;
		thread->report.totals.preemptions =
			less(status.preemptions, thread->base_preemptions);
		memcpy(thread->report.name, stat.name, sizeof stat.name);
		if (thread == thread->process->threads[0] || !thread->wait.is_open)
			refresh_program(watch, thread, &stat,
					thread->seen.slices != thread->base.slices);
	}
	thread->was_seen_blocked = thread->wait.is_open;
	if (thread->wait.is_open) {
		struct drawn_time wait = thread->wait;
		wait.duration_ns = thread->seen_ns - wait.start_ns;
		update_wait(watch, thread, wait);
	}
	thread->report.state = thread->wait.is_open ? STATE_BLOCKED : STATE_RUNNING;
	thread->report.is_last = is_last;
	send_report(watch, thread, thread->seen_ns, has_slept);
}

void end_polled(struct watch *watch, struct polled_thread *thread, uint64_t time_ns)
{
	if (thread->is_gone)
		return;
	/* A zombie still has its totals. Else the time since the last look is more of the same. */
	uint64_t unseen_ns = less(time_ns, thread->seen_ns);
	struct schedstat last;
	if (task_read_schedstat(&thread->task, &last) && last.slices >= thread->seen.slices &&
	    last.running_ns > thread->seen.running_ns &&
	    last.runnable_ns >= thread->seen.runnable_ns)
		thread->seen = last;
	else if (!thread->wait.is_open)
		thread->seen.running_ns += unseen_ns;
	end_wait(watch, thread,
		 &(struct interval){ .length_ns = 2 * unseen_ns, .blocked_ns = unseen_ns });
	thread->report.state = STATE_GONE;
	thread->report.is_last = thread->is_gone = watch->has_gone_threads = true;
	send_report(watch, thread, time_ns, thread->was_seen_blocked);
}
