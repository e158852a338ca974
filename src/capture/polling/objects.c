#include "capture/polling/objects.h"

#include <sys/syscall.h>

#include "base/containers.h"
#include "capture/polling/descriptor.h"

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

static enum poll_choice choose_only_peer(struct peers *peers, pid_t tid, const struct poll_set *set,
					 struct waited_file *chosen)
{
	enum poll_choice choice = POLL_NO_CHOICE;
	for (size_t i = 0; i < set->count; i++) {
		struct waited_file file;
		describe_member(peers, tid, &set->members[i], &file);
		bool may_be_a_peer = !file.type || (file.type == FILE_SOCKET && !file.family);
		if (may_be_a_peer || (file.peer_port && choice && file.inode != chosen->inode))
			return POLL_NO_CHOICE;
		if (file.peer_port) {
			*chosen = file;
			choice = POLL_ONLY_PEER;
		}
	}
	return choice;
}

void find_waited_file(struct object_finder *finder, struct task *task,
		      const struct schedstat *before, struct wait_facts *facts)
{
	struct peers *peers = &finder->peers;
	uint64_t call = facts->system_call;
	struct poll_set set;
	if (call < COUNT_OF(directions) && directions[call] && facts->file.inode) {
		/* These go by the inode, which stays right though the thread moves on. */
		find_socket_address(peers, task->tid, facts->arguments[0], &facts->file);
		find_peer_name(peers, task, directions[call] == POLLOUT, &facts->file);
	} else if (read_poll_set(&finder->crowded, task, facts, &set)) {
		struct waited_file file;
		bool is_certain = set.count == 1 && !set.has_timeout &&
				  (set.members->events == POLLIN || set.members->events == POLLOUT);
		enum poll_choice choice = is_certain
						  ? choose_the_one(peers, task, set.members, &file)
						  : choose_only_peer(peers, task->tid, &set, &file);
		if (choice && task_has_not_run(task, before)) {
			facts->poll_choice = choice;
			facts->file = file;
		}
	}
}
