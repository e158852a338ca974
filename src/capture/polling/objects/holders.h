/*
 * Whom a blocked thread is waiting for, where its system call, its memory and /proc say; and which
 * threads wait for each other.
 */
#pragma once
#include "capture/observations.h"
#include "capture/polling/objects/allowance.h"
#include "target/task.h"

enum holding {
	HOLDS_NOTHING,
	HOLDS_MUTEX,
	HOLDS_FILE_LOCK, /* a process does, not a thread */
	HOLDS_OWN_EXIT,	 /* a child process, or a thread that is being joined */
};

struct holder {
	enum holding holding;
	pid_t tid; /* in our namespace */
};

/* `before` is the schedstat from before `facts` were taken. Zeros if the thread has run since. */
struct holder find_holder(struct allowance *allowance, struct task *task,
			  const struct schedstat *before, const struct wait_facts *facts);

/* Of the glibc mutex that the call waits for, as the target numbers threads; else 0. */
pid_t read_mutex_owner(pid_t tid, const struct wait_facts *facts);

/* A thread that was seen waiting for a mutex. */
struct mutex_wait {
	pid_t tid, holder_tid;
	struct schedstat before; /* from before `facts` were taken */
	struct wait_facts facts;
	size_t tag; /* the caller's */
};

/* `tags` is an stb_ds array. Each of its threads waits for the next, and the last for the first. */
typedef void deadlock_visitor(void *context, const size_t *tags);

/*
 * `waits` is an stb_ds array, and may be from different moments. A cycle counts only if none of its
 * waits has a timeout, and a second reading proves that all of them held at one instant.
 */
void find_deadlocks(pid_t pid, const struct mutex_wait *waits, deadlock_visitor *visit,
		    void *context);
