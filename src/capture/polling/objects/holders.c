#include "capture/polling/objects/holders.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/containers.h"
#include "target/proc.h"

/* How a pthread_mutex_t begins. Static initializers fix this layout for good. */
struct glibc_mutex {
	uint32_t lock, count, owner, users, kind;
};

enum {
	MUTEX_TYPE = 3,
	MUTEX_ROBUST = 16,
	MUTEX_INHERITS_PRIORITY = 32,
	MUTEX_SHARED = 128,
	MUTEX_ELISION = 256 | 512,
	MUTEX_CONTENDED = 2, /* the lock word of a plain one */
};

pid_t read_mutex_owner(pid_t tid, const struct wait_facts *facts)
{
	int command = (int)facts->arguments[1] & FUTEX_CMD_MASK;
	uint32_t expected = facts->arguments[2];
	bool is_wait = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
	bool is_plain = is_wait && expected == MUTEX_CONTENDED;
	bool has_tid_in_lock = is_wait ? expected & FUTEX_WAITERS
				       : command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
	struct glibc_mutex mutex;
	if (facts->system_call != SYS_futex || !(is_plain || has_tid_in_lock) ||
	    !task_read_memory(tid, facts->arguments[0], &mutex, sizeof mutex))
		return 0;
	/* Any other futex has other things beside it, so every field must fit. */
	uint32_t features = mutex.kind & ~(MUTEX_TYPE | MUTEX_SHARED | MUTEX_ELISION);
	bool fits = is_plain
			    ? !features && mutex.lock && mutex.lock <= MUTEX_CONTENDED
			    : features && !(features & ~(MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY)) &&
				      (mutex.lock & FUTEX_TID_MASK) == mutex.owner;
	return fits && mutex.users && mutex.owner <= FUTEX_TID_MASK ? (pid_t)mutex.owner : 0;
}

static pid_t find_by_inner_id(const pid_t *tids, pid_t ns_tid)
{
	struct proc_status status;
	array_each(tid, tids)
		if (proc_read_status(*tid, &status) && status.ns_tid == ns_tid)
			return *tid;
	return 0;
}

/* The thread that `task` knows by this number, or 0. */
static pid_t find_thread(struct allowance *allowance, const struct task *task, pid_t ns_tid,
			 bool may_be_foreign)
{
	struct proc_status status;
	if (ns_tid <= 0)
		return 0;
	bool is_ours = proc_read_status(ns_tid, &status) && status.ns_tid == ns_tid;
	if (is_ours && status.pid == task->pid)
		return ns_tid;
	if (!proc_read_status(task->tid, &status))
		return 0;
	if (status.ns_tid == task->tid)
		return is_ours && may_be_foreign ? ns_tid : 0;
	if (!allowance_remains(allowance))
		return 0;
	uint64_t start_ns = own_cpu_ns();
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", task->pid);
	AUTO_ARRAY pid_t *tids = proc_list(folder);
	pid_t tid = find_by_inner_id(tids, ns_tid);
	allowance_spend(allowance, own_cpu_ns() - start_ns);
	return tid;
}

static struct holder of_futex(struct allowance *allowance, const struct task *task,
			      const struct wait_facts *facts)
{
	int operation = facts->arguments[1];
	pid_t owner = read_mutex_owner(task->tid, facts);
	if (owner)
		return (struct holder){ HOLDS_MUTEX,
					find_thread(allowance, task, owner,
						    !(operation & FUTEX_PRIVATE_FLAG)) };
	/* pthread_join waits, not privately, for the kernel to clear a tid. */
	if (operation != (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME))
		return (struct holder){ 0 };
	return (struct holder){ HOLDS_OWN_EXIT,
				find_thread(allowance, task, facts->arguments[2], false) };
}

/* "1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF", then its waiters, each with "->". */
static pid_t read_lock_holder(pid_t waiter, uint64_t inode)
{
	AUTO_FCLOSE FILE *locks = fopen("/proc/locks", "re");
	AUTO_FREE char *line = NULL;
	pid_t holder = 0;
	for (size_t room = 0; locks && getline(&line, &room, locks) > 0;) {
		const char *arrow = strstr(line, "->"), *last_colon = strrchr(line, ':');
		char pid_text[16];
		if (!last_colon || sscanf(arrow ?: line, "%*s %*s %*s %*s %15s", pid_text) != 1)
			continue;
		pid_t pid = strtol(pid_text, NULL, 10);
		if (!arrow)
			holder = pid;
		else if (pid == waiter && strtoull(last_colon + 1, NULL, 10) == inode)
			return MAX(holder, 0); /* -1 if an open file owns it, not a process */
	}
	return 0;
}

/* Reading /proc/locks sleeps for milliseconds, so the clock on the wall is what counts. */
static struct holder of_file_lock(struct allowance *allowance, const struct task *task,
				  const struct waited_file *file)
{
	if (!file->inode || !allowance_remains(allowance))
		return (struct holder){ 0 };
	uint64_t start_ns = monotonic_ns();
	pid_t pid = read_lock_holder(task->pid, file->inode);
	allowance_spend(allowance, monotonic_ns() - start_ns);
	return (struct holder){ HOLDS_FILE_LOCK, pid };
}

/* `wanted` is as for waitpid(). A wait for any child has an answer only while there is just one. */
static struct holder of_child(struct allowance *allowance, struct task *task, pid_t wanted)
{
	enum {
		MOST_BYTES = 256
	};
	struct proc_status status;
	if (!proc_read_status(task->tid, &status) || (wanted <= 0 && status.threads > 1))
		return (struct holder){ 0 };
	if (wanted > 0 && status.ns_tid == task->tid)
		return (struct holder){ HOLDS_OWN_EXIT, wanted };
	uint64_t start_ns = own_cpu_ns();
	AUTO_FREE char *name = xasprintf("task/%d/children", task->tid);
	AUTO_FREE char *text =
		allowance_remains(allowance) ? proc_read(task->pid, name, MOST_BYTES, NULL) : NULL;
	AUTO_ARRAY pid_t *children = NULL;
	for (char *at = text; at && strchr(at, ' '); at++)
		arrput(children, strtol(at, &at, 10));
	pid_t only = arrlen(children) == 1 ? children[0] : 0;
	pid_t child = wanted > 0 ? find_by_inner_id(children, wanted) : only;
	allowance_spend(allowance, own_cpu_ns() - start_ns);
	return (struct holder){ HOLDS_OWN_EXIT, child };
}

static struct holder of_call(struct allowance *allowance, struct task *task,
			     const struct wait_facts *facts)
{
	int first = facts->arguments[0], second = facts->arguments[1];
	int64_t call = facts->system_call;
	if (call == SYS_futex)
		return of_futex(allowance, task, facts);
	if (call == SYS_flock || (call == SYS_fcntl && second == F_SETLKW))
		return of_file_lock(allowance, task, &facts->file);
	if (call == SYS_wait4)
		return of_child(allowance, task, first);
	if (call == SYS_waitid)
		return of_child(allowance, task, first == P_PID ? second : -1);
	return (struct holder){ 0 };
}

struct holder find_holder(struct allowance *allowance, struct task *task,
			  const struct schedstat *before, const struct wait_facts *facts)
{
	struct holder holder = of_call(allowance, task, facts);
	return holder.tid && task_has_not_run(task, before) ? holder : (struct holder){ 0 };
}

struct link {
	pid_t key; /* the waiter */
	const struct mutex_wait *wait;
	size_t walk; /* that first came here, counted from 1 */
};

static bool is_still_held(const struct mutex_wait *wait)
{
	struct proc_status holder;
	return proc_read_status(wait->holder_tid, &holder) &&
	       read_mutex_owner(wait->tid, &wait->facts) == holder.ns_tid;
}

/* One that has been woken has no new slice until it gets a CPU. */
static bool is_still_waiting(pid_t pid, const struct mutex_wait *wait)
{
	struct task task = { .pid = pid, .tid = wait->tid };
	struct task_stat stat;
	return task_read_stat(&task, &stat) && stat.state != 'R' && !stat.is_exiting &&
	       task_has_not_run(&task, &wait->before);
}

/* The owners are read after every thread was seen asleep, and before any is seen so again. */
static bool is_lasting(pid_t pid, const struct mutex_wait *cycle)
{
	array_each(wait, cycle)
		if (!is_still_held(wait))
			return false;
	array_each(wait, cycle)
		if (!is_still_waiting(pid, wait))
			return false;
	return true;
}

static void check_cycle(pid_t pid, struct link *links, const struct link *first,
			deadlock_visitor *visit, void *context)
{
	AUTO_ARRAY struct mutex_wait *cycle = NULL;
	AUTO_ARRAY size_t *tags = NULL;
	const struct link *link = first;
	do {
		arrput(cycle, *link->wait);
		arrput(tags, link->wait->tag);
		link = hmgetp(links, link->wait->holder_tid);
	} while (link != first);
	if (is_lasting(pid, cycle))
		visit(context, tags);
}

void find_deadlocks(pid_t pid, const struct mutex_wait *waits, deadlock_visitor *visit,
		    void *context)
{
	struct link *links = NULL;
	array_each(wait, waits) {
		bool has_timeout = wait->facts.arguments[3];
		if (!has_timeout)
			hmputs(links, ((struct link){ wait->tid, wait, 0 }));
	}
	for (size_t walk = 1; walk <= hmlenu(links); walk++) {
		struct link *link = &links[walk - 1];
		for (; link && !link->walk; link = hmgetp_null(links, link->wait->holder_tid))
			link->walk = walk;
		if (link && link->walk == walk)
			check_cycle(pid, links, link, visit, context);
	}
	hmfree(links);
}
