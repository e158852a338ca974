#include "capture/polling/poll_set.h"

#include <string.h>
#include <sys/select.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/system_calls.h"
#include "target/proc.h"

#define FDINFO_BYTES 4096 /* far more than MOST_POLLED lines */
#define CROWDED_NS (10 * NS_PER_S)

static bool add(struct poll_set *set, int fd, unsigned events, uint64_t inode)
{
	if (set->count == MOST_POLLED)
		return false;
	set->members[set->count++] =
		(struct polled){ fd, (short)(events & (POLLIN | POLLOUT)), inode };
	return true;
}

static bool read_poll(pid_t tid, const uint64_t *arguments, struct poll_set *set)
{
	struct pollfd fds[MOST_POLLED];
	uint32_t count = arguments[1];
	if (count > MOST_POLLED || !task_read_memory(tid, arguments[0], fds, count * sizeof *fds))
		return false;
	for (size_t i = 0; i < count; i++)
		if (fds[i].fd >= 0)
			add(set, fds[i].fd, fds[i].events, 0);
	return true;
}

static bool read_select(pid_t tid, const uint64_t *arguments, struct poll_set *set)
{
	uint8_t bits[3][FD_SETSIZE / 8] = { 0 }; /* to read, to write, exceptions */
	uint32_t count = arguments[0];
	if (count > FD_SETSIZE)
		return false;
	for (size_t i = 0; i < COUNT_OF(bits); i++)
		if (arguments[1 + i] &&
		    !task_read_memory(tid, arguments[1 + i], bits[i], (count + 7) / 8))
			return false;
	for (int fd = 0; fd < (int)count; fd++) {
		unsigned events =
			(isset(bits[0], fd) ? POLLIN : 0) | (isset(bits[1], fd) ? POLLOUT : 0);
		if ((events || isset(bits[2], fd)) && !add(set, fd, events, 0))
			return false;
	}
	return true;
}

static uint64_t number_after(const char *line, const char *label, int base)
{
	const char *at = strstr(line, label);
	return at ? strtoull(at + strlen(label), NULL, base) : 0;
}

static bool read_epoll(struct crowded_epolls *crowded, const struct task *task, int fd,
		       struct poll_set *set)
{
	struct crowded_epoll *slot =
		&crowded->slots[(unsigned)(task->pid * 7 + fd) % CROWDED_EPOLLS];
	if (slot->pid == task->pid && slot->fd == fd && monotonic_ns() < slot->until_ns)
		return false;
	AUTO_FREE char *name = xasprintf("fdinfo/%d", fd);
	AUTO_FREE char *text = proc_read(task->tid, name, FDINFO_BYTES, NULL);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (strncmp(line, "tfd:", strlen("tfd:")) == 0 &&
		    !add(set, number_after(line, "tfd:", 10), number_after(line, "events:", 16),
			 number_after(line, "ino:", 16))) {
			*slot = (struct crowded_epoll){ task->pid, fd,
							monotonic_ns() + CROWDED_NS };
			return false;
		}
	}
	return true;
}

bool read_poll_set(struct crowded_epolls *crowded, const struct task *task,
		   const struct wait_facts *facts, struct poll_set *set)
{
	const uint64_t *arguments = facts->arguments;
	int64_t call = facts->system_call;
	set->count = 0;
	switch (call) {
	case SYS_poll:
	case SYS_ppoll:
		set->has_timeout = call == SYS_poll ? (int)arguments[2] >= 0 : arguments[2] != 0;
		return read_poll(task->tid, arguments, set);
	case SYS_select:
	case SYS_pselect6:
		set->has_timeout = arguments[4];
		return read_select(task->tid, arguments, set);
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
		set->has_timeout =
			call == SYS_epoll_pwait2 ? arguments[3] != 0 : (int)arguments[3] >= 0;
		return read_epoll(crowded, task, arguments[0], set);
	default:
		return false;
	}
}
