#include "capture/polling/watch.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/containers.h"
#include "capture/polling/counting.h"
#include "capture/polling/program.h"
#include "target/proc.h"

/* States need this many looks, however few on-CPU samples are wanted. */
#define SLOWEST_POLLING_HZ 100

void watch_init(struct watch *watch, const struct capture_options *options,
		const struct capture_sink *sink)
{
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	*watch = (struct watch){ .options = options,
				 .sink = sink,
				 .period_ns =
					 NS_PER_S / MAX(options->frequency_hz, SLOWEST_POLLING_HZ),
				 .spare_fds = MIN(files.rlim_cur, 1 << 20) / 2 };
}

void watch_deinit(struct watch *watch)
{
	watch->has_started = false;
	map_each(thread, watch->threads)
		thread->value->is_gone = true;
	watch_sweep_up(watch);
	hmfree(watch->threads);
	hmfree(watch->processes);
	taken_stack_deinit(&watch->stack);
	taken_stack_deinit(&watch->holder_stack);
	object_finder_deinit(&watch->objects);
}

void read_newcomer(struct newcomer *newcomer)
{
	struct task task = { .pid = newcomer->pid, .tid = newcomer->tid };
	struct proc_status status;
	newcomer->is_there = proc_read_status(task.tid, &status) &&
			     task_read_stat(&task, &newcomer->stat) &&
			     !task_has_exited(&newcomer->stat) &&
			     task_read_schedstat(&task, &newcomer->schedstat);
	newcomer->seen_ns = monotonic_ns();
	if (!newcomer->is_there)
		return;
	newcomer->ns_pid = status.ns_pid;
	newcomer->ns_tid = status.ns_tid;
	newcomer->preemptions = status.preemptions;
	newcomer->voluntary_switches = status.voluntary_switches;
}

static struct polled_process *add_process(struct watch *watch, const struct newcomer *first,
					  pid_t forked_from)
{
	struct task_stat leader = first->stat;
	if (first->tid != first->pid)
		task_read_stat(&(struct task){ .pid = first->pid, .tid = first->pid }, &leader);
	const struct polled_process *parent = hmget(watch->processes, forked_from);
	struct polled_process *process = xcalloc(1, sizeof *process);
	*process = (struct polled_process){
		.pid = first->pid,
		.ppid = first->stat.ppid,
		.ns_pid = first->ns_pid,
		.start_ns = leader.start_ns,
		.quiet_since_ns = first->seen_ns,
		.code_start = parent ? parent->code_start : first->stat.code_start,
		.initial_sp = parent ? parent->initial_sp : first->stat.initial_sp,
		.code_pages = read_code_pages(first->tid),
	};
	clock_getcpuclockid(process->pid, &process->cpu_clock);
	hmput(watch->processes, process->pid, process);
	return process;
}

struct polled_thread *watch_add(struct watch *watch, const struct newcomer *newcomer,
				uint64_t born_ns, pid_t forked_from)
{
	struct polled_process *process = hmget(watch->processes, newcomer->pid);
	process = process ?: add_process(watch, newcomer, forked_from);
	struct polled_thread *thread = xcalloc(1, sizeof *thread);
	thread->task = (struct task){ .pid = newcomer->pid, .tid = newcomer->tid };
	thread->process = process;
	thread->has_news = true; /* whoever started it may be about to name it */
	thread->seen_ns = born_ns ?: newcomer->seen_ns;
	if (!born_ns) {
		thread->base = thread->seen = newcomer->schedstat;
		thread->base_preemptions = newcomer->preemptions;
		thread->voluntary_switches = newcomer->voluntary_switches;
	}
	thread->was_seen_blocked = !born_ns && newcomer->stat.state != 'R';
	thread->wait.began_earlier = thread->was_seen_blocked;
	thread->report = (struct thread_report){
		.id = { .key = ++watch->last_key,
			.start_ns = newcomer->stat.start_ns,
			.process_start_ns = process->start_ns,
			.pid = process->pid,
			.tid = newcomer->tid,
			.ns_pid = process->ns_pid,
			.ns_tid = newcomer->ns_tid,
			.ppid = process->ppid,
			.forked_from = forked_from },
		.begin_ns = thread->seen_ns,
		.state = thread->was_seen_blocked ? STATE_BLOCKED : STATE_RUNNING,
		.is_first = true,
	};
	memcpy(thread->report.name, newcomer->stat.name, sizeof thread->report.name);
	arrput(process->threads, thread);
	process->due_ns = 0;
	hmput(watch->threads, newcomer->tid, thread);
	watch->sink->thread(watch->sink->context, &thread->report);
	thread->report.is_first = false;
	begin_counts(watch, thread, newcomer, born_ns);
	return thread;
}

void watch_keep_files(struct watch *watch, struct polled_thread *thread, bool keep)
{
	if (keep == thread->task.keeps_files || (keep && watch->spare_fds < TASK_FILE_COUNT))
		return;
	task_release_files(&thread->task);
	thread->task.keeps_files = keep;
	watch->spare_fds += keep ? -TASK_FILE_COUNT : TASK_FILE_COUNT;
}

static void free_thread(struct watch *watch, struct polled_thread *thread)
{
	watch_keep_files(watch, thread, false);
	release_counts(watch, thread);
	thread->process->fragile_threads -= thread->is_fragile;
	map_remove(watch->threads, thread->task.tid);
	free(thread);
}

/*
 * A process can outlive the threads that are known of it. One may have been born just before the
 * main thread exited. And when another thread execs, the main one's id is alive again.
 */
static void find_heirs(struct watch *watch, const struct polled_process *process)
{
	struct task_stat stat;
	if (!watch->has_started || watch->options->target == TARGET_CGROUP ||
	    !task_read_stat(&(struct task){ .pid = process->pid, .tid = process->pid }, &stat) ||
	    stat.start_ns != process->start_ns)
		return;
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", process->pid);
	AUTO_ARRAY pid_t *tids = arrlen(process->threads) ? NULL : proc_list(folder);
	arrput(tids, process->pid);
	array_each(tid, tids) {
		struct newcomer newcomer = { .pid = process->pid, .tid = *tid };
		if (!hmget(watch->threads, *tid))
			read_newcomer(&newcomer);
		if (newcomer.is_there && !newcomer.stat.is_exiting)
			watch_add(watch, &newcomer, 0, 0);
	}
}

void watch_sweep_up(struct watch *watch)
{
	for (ptrdiff_t i = hmlen(watch->processes); i--;) {
		struct polled_process *process = watch->processes[i].value;
		bool lost_other_thread = false;
		for (ptrdiff_t j = arrlen(process->threads); j--;) {
			if (process->threads[j]->is_gone) {
				lost_other_thread |= process->threads[j]->task.tid != process->pid;
				free_thread(watch, process->threads[j]);
				arrdelswap(process->threads, j);
			}
		}
		if (!arrlen(process->threads) ||
		    (lost_other_thread && !hmget(watch->threads, process->pid)))
			find_heirs(watch, process);
		if (arrlen(process->threads))
			continue;
		map_remove(watch->processes, process->pid);
		arrfree(process->threads);
		forget_mappings(process);
		free(process);
	}
}
