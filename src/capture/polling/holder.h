/* Whom a blocked thread is waiting for, where its system call, its memory and /proc say. */
#pragma once
#include "capture/observations.h"
#include "capture/polling/allowance.h"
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
