#include "capture/polling/objects/files.h"

#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/system_calls.h"
#include "target/proc.h"

#define MOST_POLLED 16
#define PAGE_BYTES 4096 /* the smallest */

/* The descriptors that a thread in poll, select or epoll_wait is waiting on. */
struct poll_set {
	bool has_timeout;
	struct crowded_epoll *crowded; /* if there are more than these */
	size_t count;
	struct polled {
		int fd;
		short events; /* POLLIN, POLLOUT */
		/* As epoll has it, since the number may have been reused; or 0. */
		uint64_t inode;
	} members[MOST_POLLED];
};

static void set_path(struct waited_file *file, const char *path)
{
	size_t length = strlen(path), room = sizeof file->path - 1;
	memcpy(file->path, path + length - MIN(length, room), MIN(length, room) + 1);
	if (length > room)
		memset(file->path, '.', strlen("..."));
}

static bool describe_nameless(const char *target, struct waited_file *file)
{
	static const struct {
		const char *prefix;
		enum file_type type;
	} nameless[] = { { "socket:[", FILE_SOCKET },
			 { "pipe:[", FILE_PIPE },
			 { "anon_inode:[timerfd]", FILE_TIMER },
			 { "anon_inode:[eventfd]", FILE_EVENT },
			 { "anon_inode:", FILE_OTHER } };
	for (size_t i = 0; i < COUNT_OF(nameless); i++) {
		size_t length = strlen(nameless[i].prefix);
		if (strncmp(target, nameless[i].prefix, length) != 0)
			continue;
		file->type = nameless[i].type;
		if (file->type == FILE_OTHER)
			set_path(file, target + length);
		else
			file->inode = strtoull(target + length, NULL, 10);
		return true;
	}
	return false;
}

void describe_descriptor(pid_t tid, int fd, struct waited_file *file)
{
	char link[64], target[PATH_MAX];
	if (fd == AT_FDCWD)
		snprintf(link, sizeof link, "/proc/%d/cwd", tid);
	else
		snprintf(link, sizeof link, "/proc/%d/fd/%d", tid, fd);
	ssize_t size = readlink(link, target, sizeof target - 1);
	if (size < 0)
		return;
	target[size] = '\0';
	/* From the cache alone: the server of a network file system may be what hangs. */
	struct statx status;
	if (describe_nameless(target, file) ||
	    statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) < 0)
		return;
	file->type = file_type_of(status.stx_mode, status.stx_rdev_major);
	file->inode = status.stx_ino;
	set_path(file, target);
}

void describe_given_path(pid_t tid, const struct path_call *call, struct wait_facts *facts)
{
	const uint64_t *path = &facts->arguments[call->path];
	char *text = facts->given_path;
	/* The text may end just before a page that is absent. A null path is an empty one. */
	if (*path && !task_read_memory(tid, *path, text, MAX_PATH_BYTES) &&
	    !task_read_memory(tid, *path, text,
			      MIN(MAX_PATH_BYTES, PAGE_BYTES - *path % PAGE_BYTES)))
		*text = '\0';
	else if (*text != '/')
		describe_descriptor(tid, call->has_folder ? (int)path[-1] : AT_FDCWD, &facts->file);
}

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
	if (slot->pid == task->pid && slot->fd == fd && monotonic_ns() < slot->until_ns) {
		set->crowded = slot;
		return false;
	}
	AUTO_FREE char *name = xasprintf("fdinfo/%d", fd);
	AUTO_FREE char *text = proc_read(task->tid, name, FDINFO_BYTES, NULL);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (strncmp(line, "tfd:", strlen("tfd:")) == 0 &&
		    !add(set, number_after(line, "tfd:", 10), number_after(line, "events:", 16),
			 number_after(line, "ino:", 16))) {
			*slot = (struct crowded_epoll){ task->pid, fd,
							.until_ns = monotonic_ns() + CROWDED_NS };
			set->crowded = slot;
			return false;
		}
	}
	return true;
}

/* False in any other call, and if there are more than MOST_POLLED. */
static bool read_poll_set(struct crowded_epolls *crowded, const struct task *task,
			  const struct wait_facts *facts, struct poll_set *set)
{
	const uint64_t *arguments = facts->arguments;
	int64_t call = facts->system_call;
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

/* clang-format off */
/* The calls that can wait on a socket or pipe in their first argument. */
static const uint8_t directions[] = {
	[SYS_read] = POLLIN, [SYS_readv] = POLLIN, [SYS_preadv2] = POLLIN, [SYS_recvfrom] = POLLIN,
	[SYS_recvmsg] = POLLIN, [SYS_recvmmsg] = POLLIN, [SYS_accept] = POLLIN,
	[SYS_accept4] = POLLIN, [SYS_write] = POLLOUT, [SYS_writev] = POLLOUT,
	[SYS_pwritev2] = POLLOUT, [SYS_sendto] = POLLOUT, [SYS_sendmsg] = POLLOUT,
	[SYS_sendmmsg] = POLLOUT, [SYS_sendfile] = POLLOUT, [SYS_connect] = POLLOUT,
};
/* clang-format on */

void object_finder_deinit(struct object_finder *finder)
{
	peers_deinit(&finder->peers);
}

/* Returns whether it is connecting. */
static bool describe_member(struct peers *peers, pid_t tid, const struct polled *member,
			    struct waited_file *file)
{
	*file = (struct waited_file){ 0 };
	describe_descriptor(tid, member->fd, file);
	if (member->inode && file->inode && member->inode != file->inode)
		*file = (struct waited_file){ 0 };
	return find_socket_address(peers, tid, member->fd, file);
}

/* Only one descriptor can end this wait, and only in one way. */
static enum poll_choice choose_the_one(struct peers *peers, const struct task *task,
				       const struct polled *member, struct waited_file *file)
{
	bool is_connecting = describe_member(peers, task->tid, member, file);
	find_peer_name(peers, task, member->events == POLLOUT, file);
	if (!file->type)
		return POLL_NO_CHOICE;
	if (is_connecting)
		return POLL_CONNECTING;
	return member->events == POLLOUT ? POLL_WRITABLE : POLL_READABLE;
}

/* What a poll's descriptors say together. */
struct poll_survey {
	struct waited_file peer; /* a connected TCP or UDP socket */
	bool has_others;	 /* that may be such a socket too */
	/* SIDE_OPENED if a call may be outstanding; else SIDE_ACCEPTED if clients are awaited. */
	enum socket_side side;
};

static struct poll_survey survey_members(struct peers *peers, pid_t tid, const struct poll_set *set)
{
	struct poll_survey survey = { 0 };
	for (size_t i = 0; i < set->count && !(survey.has_others && survey.side == SIDE_OPENED);
	     i++) {
		struct waited_file file;
		describe_member(peers, tid, &set->members[i], &file);
		survey.has_others |=
			!file.type || (file.type == FILE_SOCKET && !file.family) ||
			(file.peer_port && survey.peer.type && file.inode != survey.peer.inode);
		if (file.peer_port)
			survey.peer = file;
		if (file.is_listening || file.side == SIDE_ACCEPTED)
			survey.side = survey.side ?: SIDE_ACCEPTED;
		else if (file.side == SIDE_OPENED ||
			 (file.peer_port && file.protocol == IPPROTO_TCP))
			survey.side = SIDE_OPENED;
	}
	return survey;
}

static void choose_polled_file(struct peers *peers, struct task *task,
			       const struct schedstat *before, const struct poll_set *set,
			       struct wait_facts *facts)
{
	struct waited_file file = { 0 };
	enum poll_choice choice = POLL_NO_CHOICE;
	if (set->count == 1 && !set->has_timeout &&
	    (set->members->events == POLLIN || set->members->events == POLLOUT)) {
		choice = choose_the_one(peers, task, set->members, &file);
	} else {
		struct poll_survey survey = survey_members(peers, task->tid, set);
		choice = survey.peer.type && !survey.has_others ? POLL_ONLY_PEER : POLL_NO_CHOICE;
		file = survey.peer;
		facts->file.side = survey.side;
	}
	if (choice && task_has_not_run(task, before)) {
		facts->poll_choice = choice;
		facts->file = file;
	}
}

void find_waited_file(struct object_finder *finder, struct task *task,
		      const struct schedstat *before, struct wait_facts *facts)
{
	struct peers *peers = &finder->peers;
	uint64_t call = facts->system_call;
	struct poll_set set = { 0 };
	if (call < COUNT_OF(directions) && directions[call] && facts->file.inode) {
		/* These go by the inode, which stays right though the thread moves on. */
		find_socket_address(peers, task->tid, facts->arguments[0], &facts->file);
		find_peer_name(peers, task, directions[call] == POLLOUT, &facts->file);
	} else if (read_poll_set(&finder->crowded, task, facts, &set)) {
		choose_polled_file(peers, task, before, &set, facts);
	} else if (set.crowded) {
		if (set.count)
			set.crowded->side = survey_members(peers, task->tid, &set).side;
		facts->file.side = set.crowded->side;
	}
}
