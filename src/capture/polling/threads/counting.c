#include "capture/polling/threads/counting.h"

#include <errno.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/counters/refusal.h"
#include "capture/counters/sampling.h"
#include "capture/perf_event.h"

/* The scheduler's total may be ahead of a perf event's clock by this much. */
#define CLOCKS_DIFFER_NS (20 * NS_PER_MS)

struct thread_counter {
	size_t fd_count; /* one for each of the event's parts, or none */
	int fds[MOST_CORE_KINDS];
	struct reading read[MOST_CORE_KINDS]; /* from them, the last time */
	uint64_t proc_total; /* as far as it has been reported, or is covered by the descriptor */
	uint64_t owed;	     /* from /proc, for the time before the descriptor */
};

static uint64_t proc_total(const struct polled_thread *thread, enum proc_total which)
{
	const struct thread_counts *counts = &thread->counts;
	const uint64_t totals[] = {
		[TOTAL_RUNNING] = counts->schedstat.running_ns,
		[TOTAL_FAULTS] = counts->faults.minor + counts->faults.major,
		[TOTAL_MINOR_FAULTS] = counts->faults.minor,
		[TOTAL_MAJOR_FAULTS] = counts->faults.major,
		[TOTAL_SWITCHES] = counts->schedstat.slices,
	};
	return totals[which];
}

/* Returns an errno, or 0. */
static int try_event(struct perf_event_attr attributes)
{
	attributes.disabled = 1;
	AUTO_CLOSE int fd = perf_event_open(&attributes, 0, -1);
	return fd < 0 ? errno : 0;
}

/* Not for what happens in the kernel alone, which would then count as 0. */
static bool narrow_to_user_mode(struct kernel_event *event)
{
	struct perf_event_attr narrow = event->attr;
	narrow.exclude_kernel = narrow.exclude_hv = 1;
	if (event->attr.exclude_user || happens_in_kernel(event) || try_event(narrow))
		return false;
	event->attr = narrow;
	return true;
}

static bool can_open(struct perf_event_attr attributes)
{
	return !try_event(attributes);
}

void counting_init(struct poller *poller)
{
	const struct counter_plan *plan = poller->options->counters;
	poller->event_count = plan ? arrlenu(plan->events) : 0;
	struct core_kinds kinds =
		poller->event_count ? find_core_kinds(PMU_FOLDER) : (struct core_kinds){ 0 };
	for (size_t i = 0; i < poller->event_count; i++) {
		struct kernel_event *event = &plan->events[i];
		struct event_source *source = &poller->event_sources[i];
		int errnum = try_event(event->attr);
		*source = (struct event_source){ .has_perf = !errnum,
						 .total = proc_total_for(event) };
		if (errnum && !source->total) {
			source->has_perf =
				(errnum == EACCES || errnum == EPERM) && narrow_to_user_mode(event);
			event->refusal = source->has_perf ? NULL : explain_refusal(event, errnum);
		}
		source->parts = split_by_core(&kinds, event->attr, can_open);
	}
}

/* After an exec among several threads, the totals under the main thread's id may be another's. */
static void take_proc_totals(struct polled_thread *thread, const struct task_stat *stat,
			     const struct schedstat *schedstat)
{
	struct thread_counts *counts = &thread->counts;
	if (!stat->is_exiting && thread->task.tid == thread->task.pid) {
		counts->is_taken_over |=
			counts->had_company && stat->initial_sp != counts->initial_sp;
		counts->had_company |= stat->threads > 1;
		counts->initial_sp = stat->initial_sp;
	}
	if (counts->is_taken_over)
		return;
	counts->faults = stat->faults;
	counts->schedstat = *schedstat;
}

/* False if the thread is gone, and then the totals are those of the last poll. */
static bool read_proc_totals(struct polled_thread *thread)
{
	struct task_stat stat;
	struct schedstat schedstat;
	if (!task_read_stat(&thread->task, &stat) ||
	    !task_read_schedstat(&thread->task, &schedstat))
		return false;
	take_proc_totals(thread, &stat, &schedstat);
	return !thread->counts.is_taken_over;
}

static void close_counter(struct poller *poller, struct thread_counter *counter)
{
	while (counter->fd_count) {
		close(counter->fds[--counter->fd_count]);
		poller->counter_fds--;
		poller->spare_fds++;
	}
}

/* Counters leave as many descriptors for the stacks as they take. */
static void open_counter(struct poller *poller, struct polled_thread *thread, size_t event,
			 bool from_exec)
{
	const struct event_source *source = &poller->event_sources[event];
	struct thread_counter *counter = &thread->counts.counters[event];
	*counter = (struct thread_counter){ 0 };
	if (!source->has_perf)
		return;
	if (poller->counter_fds >= poller->spare_fds) {
		if (!source->total)
			poller_note(poller, "Some threads are not counted: each takes a file for "
					    "each event. Raise 'ulimit -Hn'.");
		return;
	}
	struct perf_event_attr attributes = poller->options->counters->events[event].attr;
	attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attributes.disabled = attributes.enable_on_exec = from_exec;
	for (size_t i = 0; i < source->parts.count; i++) {
		attributes.config = source->parts.configs[i];
		int fd = perf_event_open(&attributes, thread->task.tid, -1);
		if (fd < 0) {
			close_counter(poller, counter);
			return;
		}
		counter->fds[counter->fd_count++] = fd;
		poller->counter_fds++;
		poller->spare_fds--;
	}
}

static void open_counters(struct poller *poller, struct polled_thread *thread, bool is_newborn,
			  bool from_exec)
{
	struct thread_counts *counts = &thread->counts;
	for (size_t i = 0; i < poller->event_count; i++)
		open_counter(poller, thread, i, from_exec);
	read_proc_totals(thread);
	counts->reported_running_ns = counts->schedstat.running_ns;
	for (size_t i = 0; i < poller->event_count; i++) {
		struct thread_counter *counter = &counts->counters[i];
		enum proc_total total = poller->event_sources[i].total;
		counter->proc_total = proc_total(thread, total);
		counter->owed = is_newborn ? counter->proc_total : 0;
		if (is_newborn && !total && counts->schedstat.slices)
			counts->missed |= 1U << i;
	}
}

void begin_counts(struct poller *poller, struct polled_thread *thread, const struct task_stat *stat,
		  const struct schedstat *schedstat, bool is_newborn)
{
	if (!poller->event_count)
		return;
	bool is_command = poller->options->target == TARGET_COMMAND && !poller->has_started;
	thread->counts = (struct thread_counts){
		.counters = xcalloc(poller->event_count, sizeof *thread->counts.counters),
		.since_ns = thread->report.begin_ns,
		.faults = stat->faults,
		.schedstat = *schedstat,
		/* One that turns up later may have been born long before, or just now. */
		.missed = poller->has_started && !is_newborn ? UINT32_MAX : 0,
	};
	open_counters(poller, thread, is_newborn, is_command);
	struct polled_thread *main = hmget(poller->threads, thread->task.pid);
	if (main && main != thread)
		main->counts.had_company = true;
}

/* Counts the thread that has the id now, from here on. */
static void reopen_counters(struct poller *poller, struct polled_thread *thread)
{
	for (size_t i = 0; i < poller->event_count; i++)
		close_counter(poller, &thread->counts.counters[i]);
	thread->counts.is_taken_over = thread->counts.had_company = false;
	open_counters(poller, thread, false, false);
	thread->counts.missed = UINT32_MAX;
}

/* False if there is no descriptor, or if the kernel has ended the event, as at a setuid exec. */
static bool read_counter(struct thread_counter *counter, uint64_t ran_ns, struct reading *gains)
{
	for (size_t i = 0; i < counter->fd_count; i++) {
		struct reading now, before = counter->read[i];
		if (read(counter->fds[i], &now, sizeof now) != sizeof now)
			return false;
		counter->read[i] = now;
		gains[i] = (struct reading){ now.value - before.value,
					     now.enabled_ns - before.enabled_ns,
					     now.running_ns - before.running_ns };
	}
	return counter->fd_count && gains->enabled_ns + CLOCKS_DIFFER_NS >= ran_ns / 10 * 9;
}

void report_counts(struct poller *poller, struct polled_thread *thread, uint64_t time_ns)
{
	struct thread_counts *counts = &thread->counts;
	if (!counts->counters)
		return;
	bool is_there = read_proc_totals(thread);
	uint64_t running_ns = MAX(counts->schedstat.running_ns, counts->reported_running_ns);
	uint64_t ran_ns = running_ns - counts->reported_running_ns;
	struct observed_counts observed = {
		.thread_key = thread->report.id.key,
		.start_ns = counts->since_ns,
		.duration_ns = MAX(time_ns, counts->since_ns) - counts->since_ns,
		.missed = counts->is_taken_over ? UINT32_MAX : counts->missed,
	};
	for (size_t i = 0; i < poller->event_count; i++) {
		struct thread_counter *counter = &counts->counters[i];
		enum proc_total which = poller->event_sources[i].total;
		uint64_t total = MAX(proc_total(thread, which), counter->proc_total);
		struct reading gains[MOST_CORE_KINDS] = { 0 };
		if (!read_counter(counter, ran_ns, gains)) {
			close_counter(poller, counter);
			if (which)
				gains[0] = (struct reading){ .value = total - counter->proc_total };
			if (!is_there || (!which && ran_ns))
				observed.missed |= 1U << i;
		}
		counts_add_parts(&observed, i, &poller->event_sources[i].parts, gains);
		observed.values[i] += counter->owed;
		counter->owed = 0;
		counter->proc_total = total;
	}
	counts->missed = 0;
	counts->reported_running_ns = running_ns;
	counts->since_ns += observed.duration_ns;
	poller->sink->counts(poller->sink->context, &observed);
	if (counts->is_taken_over)
		reopen_counters(poller, thread);
}

void restart_counts(struct poller *poller, struct polled_thread *thread)
{
	thread->counts.is_taken_over = true;
	report_counts(poller, thread, thread->seen_ns);
}

void update_counts(struct poller *poller, struct polled_thread *thread,
		   const struct task_stat *stat)
{
	if (!thread->counts.counters)
		return;
	take_proc_totals(thread, stat, &thread->seen);
	if (thread->counts.is_taken_over)
		report_counts(poller, thread, thread->seen_ns);
}

void skip_idle_counts(struct polled_thread *thread)
{
	thread->counts.since_ns = MAX(thread->counts.since_ns, thread->seen_ns);
}

void release_counts(struct poller *poller, struct polled_thread *thread)
{
	for (size_t i = 0; thread->counts.counters && i < poller->event_count; i++)
		close_counter(poller, &thread->counts.counters[i]);
	free(TAKE(thread->counts.counters));
}
