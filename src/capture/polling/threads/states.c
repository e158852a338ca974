#include "capture/polling/threads/states.h"

#include <signal.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/polling/threads/counting.h"
#include "capture/polling/threads/program.h"
#include "capture/polling/threads/scripts.h"
#include "capture/polling/threads/waits.h"

/* What has been idle for a time is polled again after this part of that time. */
#define BACK_OFF 16
#define LONGEST_PROCESS_PAUSE_NS (20 * NS_PER_MS)
#define LONGEST_THREAD_PAUSE_NS (100 * NS_PER_MS)
/* Both grow with the process, to keep a very large one cheap. */
#define PROCESS_PAUSE_PER_THREAD_NS (10 * NS_PER_US)
#define THREAD_PAUSE_PER_THREAD_NS (200 * NS_PER_US)
#define RESAMPLE_NS (30 * NS_PER_MS)
#define RESAMPLE_BACK_OFF 3 /* times the age of the wait */
#define UNEXPLAINED_BATCH_NS (20 * NS_PER_MS)
#define MOST_VOID_POLLS 3 /* so that a JIT that never stops mapping code is still seen */

/*
 * The part of an interval that goes to a wait at one of its ends. If we came late, that may be
 * because the target had our CPU until it blocked. Such a poll is not at a random moment, and the
 * scheduler's totals know better.
 */
static uint64_t half_of(const struct poller *poller, const struct interval *interval)
{
	uint64_t half_ns = interval->length_ns / 2;
	return poller->lateness_ns > poller->period_ns / 8 ? MIN(half_ns, interval->blocked_ns)
							   : half_ns;
}

static void update_wait(struct poller *poller, const struct polled_thread *thread,
			struct drawn_time time)
{
	poller->sink->wait_changed(poller->sink->context, thread->report.id.key, &time);
}

static void end_wait(struct poller *poller, struct polled_thread *thread,
		     const struct interval *interval)
{
	struct drawn_time wait = thread->wait;
	thread->wait = (struct drawn_time){ 0 };
	thread->resample_ns = 0;
	if (!wait.is_open)
		return;
	/* A thread that is woken looks no different until it has a CPU. */
	uint64_t woken_by_ns = less(thread->seen_ns + interval->length_ns, interval->woken_ns);
	uint64_t end_ns = MAX(MIN(thread->seen_ns + half_of(poller, interval), woken_by_ns),
			      wait.start_ns + 1);
	wait.is_open = false;
	wait.duration_ns = end_ns - wait.start_ns;
	wait.threshold_ns = wait.duration_ns + 1; /* which marks it as an estimate */
	/* Seen only once, among many switches, it stands for as many shorter waits. */
	if (wait.duration_ns <= interval->length_ns * 2)
		wait.duration_ns /= MAX(interval->slices, 1);
	update_wait(poller, thread, wait);

	if (interval->woken_ns)
		update_wait(poller, thread,
			    (struct drawn_time){ .start_ns = end_ns,
						 .duration_ns = interval->woken_ns /
								MAX(interval->slices, 1),
						 .threshold_ns = interval->woken_ns + 1,
						 .wait = wait.wait,
						 .state = STATE_RUNNABLE });
}

/* Sends poller->stack. Returns whether its object goes by the name of another process. */
static bool send_wait(struct poller *poller, struct polled_thread *thread)
{
	struct taken_stack *stack = &poller->stack;
	if (stack->end == STACK_NO_ACCESS)
		poller_note(poller, "dwell may not read the stacks of some blocked threads. 'dwell "
				    "doctor' says why, and what would allow it.");
	struct holder holder = sample_wait(poller, thread, stack,
					   (struct capture_sample){ .times = { thread->wait } });
	return holder.holding == HOLDS_OWN_EXIT || *stack->facts.file.peer_name;
}

/*
 * A wait often begins between a child's fork and its exec, when that has its parent's name. Or its
 * code may be newer than the mappings that are known. Either way it is sampled again later.
 */
static void begin_wait(struct poller *poller, struct polled_thread *thread, uint64_t age_ns,
		       bool began_earlier)
{
	/* A wait of no length is not written, and a sleeper gives no news that would mend that. */
	thread->wait = (struct drawn_time){ .start_ns = thread->seen_ns - MAX(age_ns, 1),
					    .wait = thread->seen.slices - thread->base.slices,
					    .state = STATE_BLOCKED,
					    .is_open = true,
					    .began_earlier = began_earlier };
	if (send_wait(poller, thread))
		thread->resample_ns = thread->seen_ns + RESAMPLE_NS;
	if (mappings_are_in_doubt(thread->process))
		thread->resample_ns =
			MAX(thread->resample_ns, thread->process->next_map_reading_ns);
}

static bool is_due_again(const struct polled_thread *thread, uint64_t now_ns)
{
	return thread->resample_ns && now_ns >= thread->resample_ns;
}

static void resample_wait(struct poller *poller, struct polled_thread *thread)
{
	struct task_stat stat;
	thread->resample_ns = 0;
	if (read_thread(&thread->task, &thread->seen, poller->options->stack_limit_bytes, &stat,
			&poller->stack) != STATE_BLOCKED ||
	    poller->stack.end)
		return;
	refresh_program(poller, thread, &stat, REFRESH_FOR_STACK);
	if (send_wait(poller, thread))
		thread->resample_ns = thread->seen_ns +
				      RESAMPLE_BACK_OFF * (thread->seen_ns - thread->wait.start_ns);
	thread->has_news = true;
}

/* With no sample of its own, this time would be shared out among the stacks that have some. */
static void send_unexplained(struct poller *poller, struct polled_thread *thread)
{
	struct capture_sample sample = { .thread_key = thread->report.id.key,
					 .times = { { .start_ns = thread->seen_ns,
						      .threshold_ns = thread->unexplained_ns,
						      .state = STATE_RUNNABLE } },
					 .time_count = 1,
					 .is_unsampled = true };
	if (thread->unexplained_ns)
		poller->sink->sample(poller->sink->context, &sample);
	thread->unexplained_ns = 0;
}

/* Moves on to the end of the interval, and gives its waiting for a CPU to those that it is from. */
static void end_interval(struct poller *poller, struct polled_thread *thread,
			 const struct interval *interval, const struct schedstat *now,
			 uint64_t now_ns)
{
	bool has_next_stack =
		thread->runs_script || (poller->samples_running && thread->perf != PERF_REFUSED);
	uint64_t preempted_ns = has_next_stack ? interval->preempted_ns : 0;
	uint64_t woken_ns = thread->wait.is_open ? interval->woken_ns : 0;
	end_wait(poller, thread, interval);
	thread->preempted_ns += preempted_ns;
	thread->unexplained_ns += interval->runnable_ns - preempted_ns - woken_ns;
	thread->seen = *now;
	thread->seen_ns = now_ns;
	thread->has_news = true;
	if (thread->unexplained_ns >= UNEXPLAINED_BATCH_NS)
		send_unexplained(poller, thread);
}

void sample_running(struct poller *poller, struct polled_thread *thread, uint64_t weight_ns,
		    struct capture_sample *sample)
{
	struct drawn_time time = { .start_ns = sample->stack.time_ns ?: thread->seen_ns,
				   .threshold_ns = weight_ns,
				   .state = STATE_RUNNING };
	sample->thread_key = thread->report.id.key;
	sample->times[0] = time;
	time.threshold_ns = thread->preempted_ns;
	time.state = STATE_RUNNABLE;
	sample->times[1] = time;
	sample->time_count = thread->preempted_ns ? 2 : 1;
	thread->preempted_ns = 0;
	poller->sink->sample(poller->sink->context, sample);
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
static void give_up_on(struct poller *poller, struct polled_thread *thread,
		       struct interval *interval)
{
	uint64_t *lost_ns = thread->report.totals.lost_ns;
	lost_ns[STATE_BLOCKED] += interval->blocked_ns;
	lost_ns[STATE_RUNNABLE] += interval->runnable_ns;
	if (thread->perf != PERF_COVERED)
		lost_ns[STATE_RUNNING] +=
			less(interval->length_ns, interval->blocked_ns + interval->runnable_ns);
	*interval = (struct interval){ .length_ns = poller->period_ns, .slices = 1 };
}

/*
 * A stack in code that the sink does not know yet would get no names, or the last program's. A
 * sleeper gives no other, so it is polled again in the next round, which begins with a drain.
 */
static bool is_poll_void(struct poller *poller, struct polled_thread *thread,
			 enum thread_state state)
{
	bool is_void = state == STATE_BLOCKED && thread->void_polls < MOST_VOID_POLLS &&
		       has_untold_code(poller, thread->process);
	thread->void_polls = is_void ? thread->void_polls + 1 : 0;
	if (is_void)
		thread->process->cpu_ns = thread->process->due_ns = 0;
	return is_void;
}

static void explain(struct poller *poller, struct polled_thread *thread, struct interval *interval,
		    struct switch_counts switches, uint64_t slices, bool is_blocked)
{
	explain_interval(interval, &thread->switches, switches, slices, is_blocked);
	if (thread->perf == PERF_COVERED)
		switch_log_explain(&thread->switch_log, thread->task.tid, interval,
				   &thread->switches, &poller->spare_fds);
	if (!interval->may_have_slept && !thread->wait.is_open)
		thread->awake_ns += interval->length_ns;
}

static void poll_thread(struct poller *poller, struct polled_thread *thread, bool must_count,
			activity_handler *on_activity, void *context)
{
	struct schedstat now;
	bool is_there = task_read_schedstat(&thread->task, &now);
	uint64_t now_ns = monotonic_ns();
	if (!is_there) {
		end_polled(poller, thread, thread->seen_ns + less(now_ns, thread->seen_ns) / 2);
		return;
	}
	if (thread->task.tid == thread->task.pid && skip_foreign_totals(thread, &now, now_ns))
		restart_counts(poller, thread);
	if (thread->wait.is_open && now.slices == thread->seen.slices) {
		thread->seen_ns = now_ns;
		if (is_due_again(thread, now_ns))
			resample_wait(poller, thread);
		return;
	}

	struct switch_counts switches;
	bool has_switches = task_read_switches(&thread->task, &switches);
	struct task_stat stat;
	enum thread_state state = read_thread(
		&thread->task, &now, poller->options->stack_limit_bytes, &stat, &poller->stack);
	if (state == STATE_BLOCKED)
		add_blocked_script(poller, thread, &now, &poller->stack);
	if (!must_count && is_poll_void(poller, thread, state))
		return;
	struct interval interval =
		interval_between(&thread->seen, &now, less(now_ns, thread->seen_ns));
	if (has_switches && state != STATE_GONE)
		explain(poller, thread, &interval, switches, now.slices, state == STATE_BLOCKED);
	/* Only at the first poll can it have been blocked all along. */
	bool has_run = !thread->wait.began_earlier || interval.slices || state == STATE_RUNNING;
	if (has_run && state != STATE_GONE &&
	    now_ns > MAX(thread->due_ns, thread->seen_ns) + SUSPENDED_NS)
		give_up_on(poller, thread, &interval);
	end_interval(poller, thread, &interval, &now, now_ns);
	if (state == STATE_GONE) {
		end_polled(poller, thread, now_ns - interval.blocked_ns);
		return;
	}

	memcpy(thread->report.name, stat.name, sizeof stat.name);
	thread->has_system_time = stat.system_ns;
	update_counts(poller, thread, &stat);
	refresh_program(poller, thread, &stat,
			state == STATE_BLOCKED || poller->samples_running ? REFRESH_FOR_STACK
									  : REFRESH_CHEAPLY);
	if (state == STATE_BLOCKED)
		begin_wait(poller, thread,
			   has_run ? half_of(poller, &interval) : interval.length_ns, !has_run);
	if (has_run) {
		uint64_t busy_ns = MIN(less(interval.length_ns, interval.runnable_ns),
				       interval.running_ns + LONGEST_LAG_NS);
		thread->running_share =
			interval.may_have_slept ? 0 : (double)interval.running_ns / MAX(busy_ns, 1);
		poller_keep_files(poller, thread, true);
		on_activity(context, thread, state == STATE_RUNNING, busy_ns);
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

void poll_process(struct poller *poller, struct polled_process *process, bool all,
		  activity_handler *on_activity, void *context)
{
	uint64_t now_ns = monotonic_ns();
	if (now_ns < process->due_ns && !all)
		return;
	bool is_asleep = true; /* with no thread that is polled at the full rate */
	array_each(thread, process->threads)
		is_asleep &= (*thread)->wait.is_open && !is_due_again(*thread, now_ns) &&
			     (*thread)->wait.start_ns + BACK_OFF * poller->period_ns < now_ns;
	bool may_have_run = !is_asleep || check_cpu_clock(process, now_ns);

	array_each(each, process->threads) {
		struct polled_thread *thread = *each;
		if (!may_have_run)
			thread->seen_ns = now_ns;
		else if (!thread->is_gone && !awaits_its_stop(thread) &&
			 (all || is_asleep || thread->void_polls || now_ns >= thread->due_ns))
			poll_thread(poller, thread, all, on_activity, context);
		else
			continue;
		uint64_t idle_ns = thread->wait.is_open ? less(now_ns, thread->wait.start_ns) : 0;
		thread->due_ns =
			now_ns + pause_ns(idle_ns, LONGEST_THREAD_PAUSE_NS,
					  arrlen(process->threads) * THREAD_PAUSE_PER_THREAD_NS);
		if (idle_ns > NS_PER_S) {
			poller_keep_files(poller, thread, false);
			switch_log_close(&thread->switch_log, &poller->spare_fds);
		}
	}
}

/*
 * Blocked time is what the scheduler's totals leave over. They lag, and lack what a hypervisor
 * stole, so a thread gains none while it surely did not sleep.
 */
static void send_report(struct poller *poller, struct polled_thread *thread, uint64_t time_ns)
{
	struct thread_report *report = &thread->report;
	uint64_t *state_ns = report->totals.state_ns, wall_ns = less(time_ns, report->begin_ns);
	uint64_t running_ns = MIN(thread->seen.running_ns - thread->base.running_ns, wall_ns);
	uint64_t runnable_ns =
		MIN(thread->seen.runnable_ns - thread->base.runnable_ns, wall_ns - running_ns);
	uint64_t rest_ns = wall_ns - running_ns - runnable_ns;
	state_ns[STATE_BLOCKED] = MIN(rest_ns, less(wall_ns, thread->awake_ns));
	state_ns[STATE_RUNNING] = running_ns;
	state_ns[STATE_RUNNABLE] = runnable_ns;
	state_ns[runnable_ns > running_ns ? STATE_RUNNABLE : STATE_RUNNING] +=
		rest_ns - state_ns[STATE_BLOCKED];
	report->totals.switches = thread->seen.slices - thread->base.slices;
	report->totals.preemptions =
		less(thread->switches.counts.preemptions, thread->base_preemptions);
	if (report->is_last)
		thread->unexplained_ns += thread->preempted_ns;
	send_unexplained(poller, thread);
	thread->has_news = false;
	report_counts(poller, thread, time_ns);
	poller->sink->thread(poller->sink->context, report);
}

void report_polled(struct poller *poller, struct polled_thread *thread, bool is_last)
{
	if (!thread->has_news)
		skip_idle_counts(thread);
	if (thread->is_gone || (!thread->has_news && !is_last))
		return;
	struct task_stat stat;
	if (thread->has_news && task_read_stat(&thread->task, &stat)) {
		memcpy(thread->report.name, stat.name, sizeof stat.name);
		if (thread == thread->process->threads[0] || !thread->wait.is_open)
			refresh_program(poller, thread, &stat, REFRESH_CHEAPLY);
	}
	if (thread->wait.is_open) {
		struct drawn_time wait = thread->wait;
		wait.duration_ns = thread->seen_ns - wait.start_ns;
		update_wait(poller, thread, wait);
	}
	thread->report.state = thread->wait.is_open ? STATE_BLOCKED : STATE_RUNNING;
	thread->report.is_last = is_last;
	send_report(poller, thread, thread->seen_ns);
}

void end_polled(struct poller *poller, struct polled_thread *thread, uint64_t time_ns)
{
	if (thread->is_gone)
		return;
	/* A zombie still has its totals. Else the time since the last poll is more of the same. */
	uint64_t unseen_ns = less(time_ns, thread->seen_ns);
	struct schedstat last;
	if (task_read_schedstat(&thread->task, &last) && last.slices >= thread->seen.slices &&
	    last.running_ns > thread->seen.running_ns &&
	    last.runnable_ns >= thread->seen.runnable_ns)
		thread->seen = last;
	else if (!thread->wait.is_open)
		thread->seen.running_ns += unseen_ns;
	struct switch_counts switches;
	if (!thread->wait.is_open && !(task_read_switches(&thread->task, &switches) &&
				       switches.sleeps > thread->switches.counts.sleeps))
		thread->awake_ns += unseen_ns;
	end_wait(poller, thread,
		 &(struct interval){ .length_ns = 2 * unseen_ns, .blocked_ns = unseen_ns });
	thread->report.state = STATE_GONE;
	thread->report.is_last = thread->is_gone = poller->has_gone_threads = true;
	send_report(poller, thread, time_ns);
}
