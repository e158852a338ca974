#include "capture/polling/counting.h"

#include <errno.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/counters/reading.h"
#include "capture/counters/refusal.h"
#include "capture/counters/sampling.h"
#include "capture/perf_event.h"

/* The scheduler's total may be ahead of a perf event's clock by this much. */
#define CLOCKS_DIFFER_NS (20 * NS_PER_MS)

struct thread_counter {
	int fd;		     /* or -1 */
	struct reading read; /* from it, the last time */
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

void counting_init(struct watch *watch)
{
	const struct counter_plan *plan = watch->options->counters;
	watch->event_count = plan ? arrlenu(plan->events) : 0;
	for (size_t i = 0; i < watch->event_count; i++) {
		struct kernel_event *event = &plan->events[i];
		struct event_source *source = &watch->event_sources[i];
		int errnum = try_event(event->attr);
		*source = (struct event_source){ .has_perf = !errnum,
						 .total = proc_total_for(event) };
		if (source->has_perf || source->total)
			continue;
		source->has_perf =
			(errnum == EACCES || errnum == EPERM) && narrow_to_user_mode(event);
		if (!source->has_perf)
			event->refusal = explain_refusal(event, errnum);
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

/* False if the thread is gone, and then the totals are those of the last look. */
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

/* Counters leave as many descriptors for the stacks as they take. */
static int open_counter(struct watch *watch, const struct polled_thread *thread, size_t event,
			bool from_exec)
{
	if (watch->counter_fds >= watch->spare_fds) {
		if (!watch->event_sources[event].total)
			watch_note(watch, "Some threads are not counted: each takes a file for "
					  "each event. Raise 'ulimit -Hn'.");
		return -1;
	}
	struct perf_event_attr attributes = watch->options->counters->events[event].attr;
	attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attributes.disabled = attributes.enable_on_exec = from_exec;
	int fd = perf_event_open(&attributes, thread->task.tid, -1);
	watch->counter_fds += fd >= 0;
	watch->spare_fds -= fd >= 0;
	return fd;
}

static void close_counter(struct watch *watch, struct thread_counter *counter)
{
	if (counter->fd < 0)
		return;
	close(counter->fd);
	counter->fd = -1;
	watch->counter_fds--;
	watch->spare_fds++;
}

static void open_counters(struct watch *watch, struct polled_thread *thread, bool is_newborn,
			  bool from_exec)
{
	struct thread_counts *counts = &thread->counts;
	for (size_t i = 0; i < watch->event_count; i++) {
		bool has_perf = watch->event_sources[i].has_perf;
		counts->counters[i] = (struct thread_counter){
			.fd = has_perf ? open_counter(watch, thread, i, from_exec) : -1
		};
	}
	read_proc_totals(thread);
	counts->reported_running_ns = counts->schedstat.running_ns;
	for (size_t i = 0; i < watch->event_count; i++) {
		struct thread_counter *counter = &counts->counters[i];
		enum proc_total total = watch->event_sources[i].total;
		counter->proc_total = proc_total(thread, total);
		counter->owed = is_newborn ? counter->proc_total : 0;
		if (is_newborn && !total && counts->schedstat.slices)
			counts->missed |= 1U << i;
	}
}

void begin_counts(struct watch *watch, struct polled_thread *thread,
		  const struct newcomer *newcomer, bool is_newborn)
{
	if (!watch->event_count)
		return;
	bool is_command = watch->options->target == TARGET_COMMAND && !watch->has_started;
	thread->counts = (struct thread_counts){
		.counters = xcalloc(watch->event_count, sizeof *thread->counts.counters),
		.since_ns = thread->report.begin_ns,
		.faults = newcomer->stat.faults,
		.schedstat = newcomer->schedstat,
		/* One that turns up later may have been born long before, or just now. */
		.missed = watch->has_started && !is_newborn ? UINT32_MAX : 0,
	};
	open_counters(watch, thread, is_newborn, is_command);
	struct polled_thread *main = hmget(watch->threads, thread->task.pid);
	if (main && main != thread)
		main->counts.had_company = true;
}

/* Counts the thread that has the id now, from here on. */
static void reopen_counters(struct watch *watch, struct polled_thread *thread)
{
	for (size_t i = 0; i < watch->event_count; i++)
		close_counter(watch, &thread->counts.counters[i]);
	thread->counts.is_taken_over = thread->counts.had_company = false;
	open_counters(watch, thread, false, false);
	thread->counts.missed = UINT32_MAX;
}

/* False if there is no descriptor, or if the kernel has ended the event, as at a setuid exec. */
static bool read_counter(struct thread_counter *counter, uint64_t ran_ns, struct reading *gain)
{
	struct reading now, before = counter->read;
	if (counter->fd < 0 || read(counter->fd, &now, sizeof now) != sizeof now)
		return false;
	counter->read = now;
	*gain = (struct reading){ now.value - before.value, now.enabled_ns - before.enabled_ns,
				  now.running_ns - before.running_ns };
	return gain->enabled_ns + CLOCKS_DIFFER_NS >= ran_ns / 10 * 9;
}

void report_counts(struct watch *watch, struct polled_thread *thread, uint64_t time_ns)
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
	for (size_t i = 0; i < watch->event_count; i++) {
		struct thread_counter *counter = &counts->counters[i];
		enum proc_total which = watch->event_sources[i].total;
		uint64_t total = MAX(proc_total(thread, which), counter->proc_total);
		struct reading gain = { 0 };
		if (!read_counter(counter, ran_ns, &gain)) {
			close_counter(watch, counter);
			if (which)
				gain = (struct reading){ .value = total - counter->proc_total };
			if (!is_there || (!which && ran_ns))
				observed.missed |= 1U << i;
		}
		counts_add_gain(&observed, i, gain);
		observed.values[i] += counter->owed;
		counter->owed = 0;
		counter->proc_total = total;
	}
	counts->missed = 0;
	counts->reported_running_ns = running_ns;
	counts->since_ns += observed.duration_ns;
	watch->sink->counts(watch->sink->context, &observed);
	if (counts->is_taken_over)
		reopen_counters(watch, thread);
}

void restart_counts(struct watch *watch, struct polled_thread *thread)
{
	thread->counts.is_taken_over = true;
	report_counts(watch, thread, thread->seen_ns);
}

void look_at_counts(struct watch *watch, struct polled_thread *thread, const struct task_stat *stat)
{
	if (!thread->counts.counters)
		return;
	take_proc_totals(thread, stat, &thread->seen);
	if (thread->counts.is_taken_over)
		report_counts(watch, thread, thread->seen_ns);
}

void skip_idle_counts(struct polled_thread *thread)
{
	thread->counts.since_ns = MAX(thread->counts.since_ns, thread->seen_ns);
}

void release_counts(struct watch *watch, struct polled_thread *thread)
{
	for (size_t i = 0; thread->counts.counters && i < watch->event_count; i++)
		close_counter(watch, &thread->counts.counters[i]);
	free(TAKE(thread->counts.counters));
}
