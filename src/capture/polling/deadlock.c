#include "capture/polling/deadlock.h"

#include "base/containers.h"
#include "capture/polling/holder.h"
#include "target/proc.h"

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
