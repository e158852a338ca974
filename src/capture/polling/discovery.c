#include "capture/polling/discovery.h"

#include <errno.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/parallel.h"
#include "capture/polling/polling.h"
#include "target/cgroup.h"
#include "target/proc.h"

#define MOST_NEW_PIDS 4096
#define LEAST_SHARE 64

void discovery_deinit(struct discovery *discovery)
{
	arrfree(discovery->unborn);
	hmfree(discovery->strangers);
}

struct error *check_targets(const struct capture_options *options)
{
	for (size_t i = 0; options->target == TARGET_PROCESSES && i < options->pid_count; i++)
		TRY(proc_check_access(options->pids[i]));
	return NULL;
}

static pid_t read_last_pid(void)
{
	char line[128];
	AUTO_FCLOSE FILE *load = fopen("/proc/loadavg", "re");
	const char *last = load && fgets(line, sizeof line, load) ? strrchr(line, ' ') : NULL;
	return last ? strtol(last, NULL, 10) : 0;
}

/* A launched command's orphans come to dwell, which has to reap them. Its own children stay out. */
static bool is_adopted(const struct watch *watch, const struct proc_status *status)
{
	return watch->options->target == TARGET_COMMAND && status->ppid == getpid() &&
	       status->pid != watch->options->pids[0] &&
	       !watch->sink->is_helper(watch->sink->context, status->pid);
}

static bool is_ours(struct watch *watch, const struct proc_status *status)
{
	const struct capture_options *options = watch->options;
	if (hmget(watch->processes, status->pid))
		return true;
	if (options->target == TARGET_ALL) {
		AUTO_ERROR struct error *refusal = proc_check_access(status->pid);
		return !refusal;
	}
	bool is_descendant = hmget(watch->processes, status->ppid) || is_adopted(watch, status);
	return is_descendant && status->pid != getpid() &&
	       (options->descendants || options->target == TARGET_CGROUP);
}

static void list_new_threads(struct watch *watch, pid_t pid, struct newcomer **newcomers)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", pid);
	AUTO_ARRAY pid_t *tids = proc_list(folder);
	array_each(tid, tids)
		if (!hmget(watch->threads, *tid))
			arrput(*newcomers, ((struct newcomer){ .pid = pid, .tid = *tid }));
}

static void read_one_newcomer(void *newcomers, size_t index)
{
	read_newcomer((struct newcomer *)newcomers + index);
}

/* Adds the threads of these processes that are not watched yet. Returns whether there were any. */
static bool add_threads(struct watch *watch, const pid_t *pids, size_t count)
{
	AUTO_ARRAY struct newcomer *newcomers = NULL;
	for (size_t i = 0; i < count; i++)
		list_new_threads(watch, pids[i], &newcomers);
	parallel_for(arrlenu(newcomers), watch->options->workers, LEAST_SHARE, read_one_newcomer,
		     newcomers);
	bool added = false;
	array_each(newcomer, newcomers)
		if (newcomer->is_there && !hmget(watch->threads, newcomer->tid))
			added = watch_add(watch, newcomer, 0, 0);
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

/* Looks at each process that is new to us, and takes in those that descend from ours. */
static void scan_processes(struct discovery *discovery, struct watch *watch)
{
	AUTO_ARRAY pid_t *pids = proc_list("/proc");
	AUTO_ARRAY struct candidate *candidates = NULL;
	typeof(discovery->strangers) strangers = NULL;
	array_each(pid, pids) {
		if (hmgeti(discovery->strangers, *pid) >= 0)
			hmputs(strangers, (typeof(*strangers)){ *pid });
		else if (!hmget(watch->processes, *pid))
			arrput(candidates, (struct candidate){ .status.pid = *pid });
	}
	parallel_for(arrlenu(candidates), watch->options->workers, LEAST_SHARE, read_candidate,
		     candidates);
	for (bool found = true; found;) {
		AUTO_ARRAY pid_t *generation = NULL;
		array_each(candidate, candidates) {
			if (candidate->is_there && is_adopted(watch, &candidate->status))
				waitpid(candidate->status.pid, NULL, WNOHANG);
			if (candidate->is_there && is_ours(watch, &candidate->status)) {
				arrput(generation, candidate->status.pid);
				candidate->is_there = false;
			}
		}
		found = add_threads(watch, generation, arrlenu(generation));
	}
	array_each(candidate, candidates)
		if (candidate->is_there && !is_adopted(watch, &candidate->status))
			hmputs(strangers, (typeof(*strangers)){ candidate->status.pid });
	hmfree(discovery->strangers);
	discovery->strangers = strangers;
}

static int compare_pids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static void follow_cgroup(struct watch *watch)
{
	AUTO_ARRAY pid_t *members = list_cgroup_processes(watch->options->cgroup_folder),
			 *new = NULL;
	array_sort(members, compare_pids);
	map_each(entry, watch->threads)
		if (!members || !bsearch(&entry->value->task.pid, members, arrlenu(members),
					 sizeof *members, compare_pids))
			end_polled(watch, entry->value, entry->value->seen_ns);
	array_each(pid, members)
		if (!hmget(watch->processes, *pid))
			arrput(new, *pid);
	add_threads(watch, new, arrlenu(new));
}

void discover_thoroughly(struct discovery *discovery, struct watch *watch)
{
	if (watch->options->target == TARGET_CGROUP)
		follow_cgroup(watch);
	else if (watch->options->descendants || watch->options->target != TARGET_PROCESSES)
		scan_processes(discovery, watch);

	AUTO_ARRAY pid_t *grown = NULL;
	map_each(entry, watch->processes) {
		struct task_stat stat;
		if (task_read_stat(&(struct task){ .pid = entry->key, .tid = entry->key }, &stat) &&
		    stat.threads - task_has_exited(&stat) > arrlen(entry->value->threads))
			arrput(grown, entry->key);
	}
	add_threads(watch, grown, arrlenu(grown));
}

void discover_existing(struct discovery *discovery, struct watch *watch)
{
	/* First, so that a thread that is born during the listing counts as new. */
	discovery->last_pid = read_last_pid();
	discovery->looked_ns = monotonic_ns();
	add_threads(watch, watch->options->pids, watch->options->pid_count);
	if (watch->options->target != TARGET_COMMAND)
		discover_thoroughly(discovery, watch);
}

/* False if it is not in /proc. */
static bool look_at_newborn(struct discovery *discovery, struct watch *watch, pid_t tid)
{
	struct proc_status status;
	map_remove(discovery->strangers, tid);
	if (hmget(watch->threads, tid))
		return true;
	if (!proc_read_status(tid, &status))
		return false;
	if (!is_ours(watch, &status))
		return true;
	struct newcomer newcomer = { .pid = status.pid, .tid = tid };
	read_newcomer(&newcomer);
	uint64_t busy_ns = newcomer.schedstat.running_ns + newcomer.schedstat.runnable_ns;
	uint64_t age_ns = MAX(busy_ns, (newcomer.seen_ns - discovery->looked_ns) / 2);
	if (newcomer.is_there)
		watch_add(watch, &newcomer, newcomer.seen_ns - MIN(age_ns, newcomer.seen_ns - 1),
			  0);
	return true;
}

void discover_newborn(struct discovery *discovery, struct watch *watch)
{
	AUTO_ARRAY pid_t *second_try = TAKE(discovery->unborn);
	array_each(tid, second_try)
		look_at_newborn(discovery, watch, *tid);

	pid_t last_pid = read_last_pid();
	if (last_pid < discovery->last_pid || last_pid - discovery->last_pid > MOST_NEW_PIDS) {
		hmfree(discovery->strangers); /* pids have wrapped around, or will soon */
		discover_thoroughly(discovery, watch);
	} else {
		for (pid_t tid = discovery->last_pid + 1; tid <= last_pid; tid++)
			if (!look_at_newborn(discovery, watch, tid))
				arrput(discovery->unborn, tid);
	}
	discovery->last_pid = last_pid;
	discovery->looked_ns = monotonic_ns();
}
