/* Finds threads of one process that wait for each other's mutexes. */
#pragma once
#include "capture/observations.h"
#include "target/task.h"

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
 * waits has a timeout, and a second look proves that all of them held at one instant.
 */
void find_deadlocks(pid_t pid, const struct mutex_wait *waits, deadlock_visitor *visit,
		    void *context);
