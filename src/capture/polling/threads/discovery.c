#include "capture/polling/threads/discovery.h"

#include <errno.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/parallel.h"
#include "capture/polling/threads/counting.h"
#include "capture/polling/threads/program.h"
#include "capture/polling/threads/states.h"
#include "target/cgroup.h"
#include "target/proc.h"

#define MOST_NEW_PIDS 4096
#define LEAST_SHARE 64

void discovery_deinit(struct discovery *discovery)
{
	arrfree(discovery->unborn);
	hmfree(discovery->strangers);
}

void read_new_thread(struct new_thread *new_thread)
{
	struct task task = { .pid = new_thread->pid, .tid = new_thread->tid };
	struct proc_status status;
	new_thread->is_there = proc_read_status(task.tid, &status) &&
			       task_read_stat(&task, &new_thread->stat) &&
			       !task_has_exited(&new_thread->stat) &&
			       task_read_schedstat(&task, &new_thread->schedstat);
	new_thread->seen_ns = monotonic_ns();
	if (!new_thread->is_there)
		return;
	new_thread->ns_pid = status.ns_pid;
	new_thread->ns_tid = status.ns_tid;
	new_thread->switches =
		(struct switch_counts){ status.voluntary_switches, status.preemptions };
}

static struct polled_process *add_process(struct poller *poller, const struct new_thread *first,
					  pid_t forked_from)
{
	struct task_stat leader = first->stat;
	if (first->tid != first->pid)
		task_read_stat(&(struct task){ .pid = first->pid, .tid = first->pid }, &leader);
	const struct polled_process *parent = hmget(poller->processes, forked_from);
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
	hmput(poller->processes, process->pid, process);
	return process;
}

struct polled_thread *add_thread(struct poller *poller, const struct new_thread *new_thread,
				 uint64_t born_ns, pid_t forked_from)
{
	struct polled_process *process = hmget(poller->processes, new_thread->pid);
	process = process ?: add_process(poller, new_thread, forked_from);
	struct polled_thread *thread = xcalloc(1, sizeof *thread);
	thread->task = (struct task){ .pid = new_thread->pid, .tid = new_thread->tid };
	thread->process = process;
	thread->has_news = true; /* whoever started it may be about to name it */
	thread->seen_ns = born_ns ?: new_thread->seen_ns;
	if (!born_ns) {
		thread->base = thread->seen = new_thread->schedstat;
		thread->base_preemptions = new_thread->switches.preemptions;
		thread->wait.began_earlier = new_thread->stat.state != 'R';
		explain_interval(&(struct interval){ 0 }, &thread->switches, new_thread->switches,
				 thread->seen.slices, thread->wait.began_earlier);
		thread->switches.may_be_yielding = false;
	}
	thread->report = (struct thread_report){
		.id = { .key = ++poller->last_key,
			.start_ns = new_thread->stat.start_ns,
			.process_start_ns = process->start_ns,
			.pid = process->pid,
			.tid = new_thread->tid,
			.ns_pid = process->ns_pid,
			.ns_tid = new_thread->ns_tid,
			.ppid = process->ppid,
			.forked_from = forked_from },
		.begin_ns = thread->seen_ns,
		.state = thread->wait.began_earlier ? STATE_BLOCKED : STATE_RUNNING,
		.is_first = true,
	};
	memcpy(thread->report.name, new_thread->stat.name, sizeof thread->report.name);
	arrput(process->threads, thread);
	process->due_ns = 0;
	hmput(poller->threads, new_thread->tid, thread);
	poller->sink->thread(poller->sink->context, &thread->report);
	thread->report.is_first = false;
	begin_counts(poller, thread, &new_thread->stat, &new_thread->schedstat, born_ns);
	return thread;
}

static void free_thread(struct poller *poller, struct polled_thread *thread)
{
	poller_keep_files(poller, thread, false);
	switch_log_close(&thread->switch_log, &poller->spare_fds);
	release_counts(poller, thread);
	map_remove(poller->threads, thread->task.tid);
	taken_stack_deinit(&thread->script_stack);
	free(thread);
}

/*
 * A process can outlive the threads that are known of it. One may have been born just before the
 * main thread exited. And when another thread execs, the main one's id is alive again.
 */
static void find_heirs(struct poller *poller, const struct polled_process *process)
{
	struct task_stat stat;
	if (!poller->has_started || poller->options->target == TARGET_CGROUP ||
	    !task_read_stat(&(struct task){ .pid = process->pid, .tid = process->pid }, &stat) ||
	    stat.start_ns != process->start_ns)
		return;
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", process->pid);
	AUTO_ARRAY pid_t *tids = arrlen(process->threads) ? NULL : proc_list(folder);
	arrput(tids, process->pid);
	array_each(tid, tids) {
		struct new_thread new_thread = { .pid = process->pid, .tid = *tid };
		if (!hmget(poller->threads, *tid))
			read_new_thread(&new_thread);
		if (new_thread.is_there && !new_thread.stat.is_exiting)
			add_thread(poller, &new_thread, 0, 0);
	}
}

void remove_gone_threads(struct poller *poller)
{
	if (!poller->has_gone_threads)
		return;
	poller->has_gone_threads = false;
	for (ptrdiff_t i = hmlen(poller->processes); i--;) {
		struct polled_process *process = poller->processes[i].value;
		bool lost_other_thread = false;
		for (ptrdiff_t j = arrlen(process->threads); j--;) {
			if (process->threads[j]->is_gone) {
				lost_other_thread |= process->threads[j]->task.tid != process->pid;
				free_thread(poller, process->threads[j]);
				arrdelswap(process->threads, j);
			}
		}
		if (!arrlen(process->threads) ||
		    (lost_other_thread && !hmget(poller->threads, process->pid)))
			find_heirs(poller, process);
		if (arrlen(process->threads))
			continue;
		map_remove(poller->processes, process->pid);
		arrfree(process->threads);
		forget_mappings(process);
		free(process);
	}
}

void remove_all_threads(struct poller *poller)
{
	poller->has_started = false;
	map_each(thread, poller->threads)
		thread->value->is_gone = poller->has_gone_threads = true;
	remove_gone_threads(poller);
}

static pid_t read_last_pid(void)
{
	char line[128];
	AUTO_FCLOSE FILE *load = fopen("/proc/loadavg", "re");
	const char *last = load && fgets(line, sizeof line, load) ? strrchr(line, ' ') : NULL;
	return last ? strtol(last, NULL, 10) : 0;
}

/* A launched command's orphans come to dwell, which has to reap them. Its own children stay out. */
static bool is_adopted(const struct poller *poller, const struct proc_status *status)
{
	return poller->options->target == TARGET_COMMAND && status->ppid == getpid() &&
	       status->pid != poller->options->pids[0] &&
	       !poller->sink->is_helper(poller->sink->context, status->pid);
}

static bool is_ours(struct poller *poller, const struct proc_status *status)
{
	const struct capture_options *options = poller->options;
	if (hmget(poller->processes, status->pid))
		return true;
	if (options->target == TARGET_ALL) {
		AUTO_ERROR struct error *refusal = proc_check_access(status->pid);
		return !refusal;
	}
	bool is_descendant = hmget(poller->processes, status->ppid) || is_adopted(poller, status);
	return is_descendant && status->pid != getpid() &&
	       (options->descendants || options->target == TARGET_CGROUP);
}

static void list_new_threads(struct poller *poller, pid_t pid, struct new_thread **new_threads)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", pid);
	AUTO_ARRAY pid_t *tids = proc_list(folder);
	array_each(tid, tids)
		if (!hmget(poller->threads, *tid))
			arrput(*new_threads, ((struct new_thread){ .pid = pid, .tid = *tid }));
}

static void read_one_new_thread(void *new_threads, size_t index)
{
	read_new_thread((struct new_thread *)new_threads + index);
}

bool add_threads(struct poller *poller, const pid_t *pids, size_t count)
{
	AUTO_ARRAY struct new_thread *new_threads = NULL;
	for (size_t i = 0; i < count; i++)
		list_new_threads(poller, pids[i], &new_threads);
	parallel_for(arrlenu(new_threads), poller->options->workers, LEAST_SHARE,
		     read_one_new_thread, new_threads);
	bool added = false;
	array_each(new_thread, new_threads)
		if (new_thread->is_there && !hmget(poller->threads, new_thread->tid))
			added = add_thread(poller, new_thread, 0, 0);
	return added;
}

struct candidate {
	struct proc_status status;
	bool is_there;
};

static void read_candidate(void *candidates, size_t index)
{
	struct candidate *candidate = (struct candidate *)candidates + index;
	candidate->is_there = proc_read_status(candidate->status.pid, &candidate->status);
}

/* Reads each process that is new to us, and takes in those that descend from ours. */
static void scan_processes(struct discovery *discovery, struct poller *poller)
{
	AUTO_ARRAY pid_t *pids = proc_list("/proc");
	AUTO_ARRAY struct candidate *candidates = NULL;
	typeof(discovery->strangers) strangers = NULL;
	array_each(pid, pids) {
		if (hmgeti(discovery->strangers, *pid) >= 0)
			hmputs(strangers, (typeof(*strangers)){ *pid });
		else if (!hmget(poller->processes, *pid))
			arrput(candidates, (struct candidate){ .status.pid = *pid });
	}
	parallel_for(arrlenu(candidates), poller->options->workers, LEAST_SHARE, read_candidate,
		     candidates);
	for (bool found = true; found;) {
		AUTO_ARRAY pid_t *generation = NULL;
		array_each(candidate, candidates) {
			if (candidate->is_there && is_adopted(poller, &candidate->status))
				waitpid(candidate->status.pid, NULL, WNOHANG);
			if (candidate->is_there && is_ours(poller, &candidate->status)) {
				arrput(generation, candidate->status.pid);
				candidate->is_there = false;
			}
		}
		found = add_threads(poller, generation, arrlenu(generation));
	}
	array_each(candidate, candidates)
		if (candidate->is_there && !is_adopted(poller, &candidate->status))
			hmputs(strangers, (typeof(*strangers)){ candidate->status.pid });
	hmfree(discovery->strangers);
	discovery->strangers = strangers;
}

static int compare_pids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static void follow_cgroup(struct poller *poller)
{
	AUTO_ARRAY pid_t *members = list_cgroup_processes(poller->options->cgroup_folder),
			 *new = NULL;
	array_sort(members, compare_pids);
	map_each(entry, poller->threads)
		if (!members || !bsearch(&entry->value->task.pid, members, arrlenu(members),
					 sizeof *members, compare_pids))
			end_polled(poller, entry->value, entry->value->seen_ns);
	array_each(pid, members)
		if (!hmget(poller->processes, *pid))
			arrput(new, *pid);
	add_threads(poller, new, arrlenu(new));
}

void discover_thoroughly(struct discovery *discovery, struct poller *poller)
{
	if (poller->options->target == TARGET_CGROUP)
		follow_cgroup(poller);
	else if (poller->options->descendants || poller->options->target != TARGET_PROCESSES)
		scan_processes(discovery, poller);

	AUTO_ARRAY pid_t *grown = NULL;
	map_each(entry, poller->processes) {
		struct task_stat stat;
		if (task_read_stat(&(struct task){ .pid = entry->key, .tid = entry->key }, &stat) &&
		    stat.threads - task_has_exited(&stat) > arrlen(entry->value->threads))
			arrput(grown, entry->key);
	}
	add_threads(poller, grown, arrlenu(grown));
}

void discover_existing(struct discovery *discovery, struct poller *poller)
{
	/* First, so that a thread that is born during the listing counts as new. */
	discovery->last_pid = read_last_pid();
	discovery->polled_ns = monotonic_ns();
	add_threads(poller, poller->options->pids, poller->options->pid_count);
	if (poller->options->target != TARGET_COMMAND)
		discover_thoroughly(discovery, poller);
}

/* False if it is not in /proc. */
static bool add_if_ours(struct discovery *discovery, struct poller *poller, pid_t tid)
{
	struct proc_status status;
	map_remove(discovery->strangers, tid);
	if (hmget(poller->threads, tid))
		return true;
	if (!proc_read_status(tid, &status))
		return false;
	if (!is_ours(poller, &status))
		return true;
	struct new_thread new_thread = { .pid = status.pid, .tid = tid };
	read_new_thread(&new_thread);
	uint64_t busy_ns = new_thread.schedstat.running_ns + new_thread.schedstat.runnable_ns;
	uint64_t age_ns = MAX(busy_ns, (new_thread.seen_ns - discovery->polled_ns) / 2);
	if (new_thread.is_there)
		add_thread(poller, &new_thread,
			   new_thread.seen_ns - MIN(age_ns, new_thread.seen_ns - 1), 0);
	return true;
}

void discover_newborn(struct discovery *discovery, struct poller *poller)
{
	AUTO_ARRAY pid_t *second_try = TAKE(discovery->unborn);
	array_each(tid, second_try)
		add_if_ours(discovery, poller, *tid);

	pid_t last_pid = read_last_pid();
	if (last_pid < discovery->last_pid || last_pid - discovery->last_pid > MOST_NEW_PIDS) {
		hmfree(discovery->strangers); /* pids have wrapped around, or will soon */
		discover_thoroughly(discovery, poller);
	} else {
		for (pid_t tid = discovery->last_pid + 1; tid <= last_pid; tid++)
			if (!add_if_ours(discovery, poller, tid))
				arrput(discovery->unborn, tid);
	}
	discovery->last_pid = last_pid;
	discovery->polled_ns = monotonic_ns();
}
