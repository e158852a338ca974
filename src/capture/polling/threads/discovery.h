/* Finds the threads to poll: those that are there at the start, and each that is born later. */
#pragma once
#include "capture/polling/threads/poller.h"

/* What must be read of a thread before it can be polled. Any thread of ours may do that. */
struct new_thread {
	pid_t pid, tid;
	bool is_there;
	pid_t ns_pid, ns_tid;
	struct task_stat stat;
	struct schedstat schedstat;
	struct switch_counts switches;
	uint64_t seen_ns;
};

/* Takes the ids, and fills in the rest. */
void read_new_thread(struct new_thread *new_thread);

/*
 * Begins to poll it, and reports it. `born_ns` is 0 for one that was there at the start, and
 * otherwise the earliest that it can have been born. `forked_from` is as in struct thread_identity.
 */
struct polled_thread *add_thread(struct poller *poller, const struct new_thread *new_thread,
				 uint64_t born_ns, pid_t forked_from);
/* Frees the threads that are gone, and the processes that have none left. */
void remove_gone_threads(struct poller *poller);
void remove_all_threads(struct poller *poller);

/* Start with zeros. */
struct discovery {
	pid_t last_pid; /* that the kernel had given out, at the last poll */
	uint64_t polled_ns;
	pid_t *unborn; /* stb_ds array: given out, but not yet in /proc */
	struct {
		pid_t key;
	} * strangers; /* stb_ds map: processes that are not ours */
};

void discovery_deinit(struct discovery *discovery);

void discover_existing(struct discovery *discovery, struct poller *poller);
/* Adds the threads of these processes that are not polled yet. Returns whether there were any. */
bool add_threads(struct poller *poller, const pid_t *pids, size_t count);
/* Cheap enough for each round: it reads only pids that are new. */
void discover_newborn(struct discovery *discovery, struct poller *poller);
/* Finds what that can miss, and follows moves between cgroups. */
void discover_thoroughly(struct discovery *discovery, struct poller *poller);
