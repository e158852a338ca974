/* The descriptors that a thread in poll, select or epoll_wait is waiting on. */
#pragma once
#include <poll.h>

#include "capture/observations.h"
#include "target/task.h"

enum {
	MOST_POLLED = 16,
	CROWDED_EPOLLS = 64,
};

struct poll_set {
	bool has_timeout;
	size_t count;
	struct polled {
		int fd;
		short events; /* POLLIN, POLLOUT */
		uint64_t
			inode; /* that epoll has for it, as the number may have been reused; or 0 */
	} members[MOST_POLLED];
};

/* Listing an epoll holds it up, so one that proved large is left alone. Start with zeros. */
struct crowded_epolls {
	struct crowded_epoll {
		pid_t pid;
		int fd;
		uint64_t until_ns;
	} slots[CROWDED_EPOLLS];
};

/* False in any other call, and if there are more than MOST_POLLED. */
bool read_poll_set(struct crowded_epolls *crowded, const struct task *task,
		   const struct wait_facts *facts, struct poll_set *set);
