/*
 * Finds the descriptor that ended a poll, select or epoll_wait. When the thread gets its CPU back
 * the call has not written its results yet, so this asks the files themselves.
 */
#pragma once
#include "capture/bpf/kernel/files.h"
#include "capture/bpf/kernel/user_memory.h"

#define MOST_POLLED 1024
#define CANNOT_TELL (-1)

INLINE int socket_readiness(struct sock *sock, uint32_t events)
{
	uint8_t state = BPF_CORE_READ(sock, __sk_common.skc_state);
	bool is_tcp = BPF_CORE_READ(sock, sk_protocol) == IPPROTO_TCP;
	bool has_failed = BPF_CORE_READ(sock, sk_err) || (BPF_CORE_READ(sock, sk_shutdown) & 1);
	bool has_input = is_tcp && state == TCP_LISTEN ? BPF_CORE_READ(sock, sk_ack_backlog)
						       : BPF_CORE_READ(sock, sk_receive_queue.qlen);
	if ((events & POLLIN) && (has_input || has_failed))
		return POLL_READABLE;
	if (!(events & POLLOUT) || state == TCP_SYN_SENT ||
	    !(has_failed || has_room((uint64_t)sock, is_tcp)))
		return POLL_NO_CHOICE;
	return is_tcp && !BPF_CORE_READ((struct tcp_sock *)sock, bytes_sent) ? POLL_CONNECTING
									     : POLL_WRITABLE;
}

INLINE int pipe_readiness(struct pipe_inode_info *pipe, uint32_t events)
{
	uint32_t used = BPF_CORE_READ(pipe, head) - BPF_CORE_READ(pipe, tail);
	if ((events & POLLIN) && (used || !BPF_CORE_READ(pipe, writers)))
		return POLL_READABLE;
	return (events & POLLOUT) && used < BPF_CORE_READ(pipe, max_usage) ? POLL_WRITABLE
									   : POLL_NO_CHOICE;
}

/* An enum poll_choice, or CANNOT_TELL. */
GLOBAL int readiness(uint64_t address, uint32_t events)
{
	struct file *file = (struct file *)address;
	void *inner = BPF_CORE_READ(file, private_data);
	switch (type_of_file(address)) {
	case FILE_UNKNOWN:
		return POLL_NO_CHOICE;
	case FILE_SOCKET:
		return socket_readiness(socket_of(file), events);
	case FILE_PIPE:
		return pipe_readiness(inner, events);
	case FILE_EVENT:
		return BPF_CORE_READ((struct eventfd_ctx *)inner, count) ? POLL_READABLE
									 : POLL_NO_CHOICE;
	default:
		return CANNOT_TELL;
	}
}

/* Returns 1 once it has found one that is ready. */
GLOBAL int consider(uint64_t task_address, uint32_t fd, uint32_t events, struct poll_search *search)
{
	uint64_t file = file_of((struct task_struct *)task_address, fd);
	if (!search)
		return 1;
	int choice = file && events ? readiness(file, events) : POLL_NO_CHOICE;
	if (choice > 0 && !search->is_open) {
		search->file = file;
		search->choice = choice;
		return 1;
	}
	if (choice == CANNOT_TELL) {
		search->unclear_file = file;
		search->unclear_files++;
	} else if (events && type_of_file(file) == FILE_SOCKET) {
		struct sock *sock = socket_of((struct file *)file);
		uint16_t family = BPF_CORE_READ(sock, __sk_common.skc_family);
		if ((family == AF_INET || family == AF_INET6) &&
		    BPF_CORE_READ(sock, __sk_common.skc_dport)) {
			search->peer_file = file;
			search->peers++;
		}
	}
	return 0;
}

struct poll_walk {
	struct task_struct *task;
	uint64_t task_address;
	uint64_t lists[2]; /* the array of poll; or the sets of select, to read and to write */
	struct poll_search *search;
};

INLINE long try_entry(uint32_t index, struct poll_walk *walk, struct task_struct *other)
{
	struct poll_search *search = walk->search;
	if (!search->is_select) {
		uint64_t entry = read_user_word(other, walk->lists[0] + index * 8ULL);
		return consider(walk->task_address, entry, entry >> 32 & (POLLIN | POLLOUT),
				search) != 0;
	}
	if (index % 64 == 0) {
		search->set_words[0] = read_user_word(other, walk->lists[0] + index / 8);
		search->set_words[1] = read_user_word(other, walk->lists[1] + index / 8);
	}
	uint32_t events = (search->set_words[0] >> index % 64 & 1) * POLLIN |
			  (search->set_words[1] >> index % 64 & 1) * POLLOUT;
	return events && consider(walk->task_address, index, events, search);
}

static long try_entry_of_current(uint32_t index, struct poll_walk *walk)
{
	return try_entry(index, walk, 0);
}

static long try_entry_of_other(uint32_t index, struct poll_walk *walk)
{
	return try_entry(index, walk, walk->task);
}

INLINE void search_poll_list(struct task_struct *task, bool of_other, const uint64_t *arguments,
			     struct poll_search *search)
{
	uint64_t first = READ_ONCE(arguments[0]), second = READ_ONCE(arguments[1]);
	struct poll_walk walk = {
		task, address_of(task), { search->is_select ? second : first, arguments[2] }, search
	};
	uint32_t count = search->is_select ? first : second;
	if (of_other)
		bpf_loop(smaller(count, MOST_POLLED), try_entry_of_other, &walk, 0);
	else
		bpf_loop(smaller(count, MOST_POLLED), try_entry_of_current, &walk, 0);
	if (search->choice || count > MOST_POLLED)
		return;
	/* It is the one that is left, unless the call timed out, which the recorder knows. */
	if (search->unclear_files == 1 && !search->is_open) {
		search->file = search->unclear_file;
		search->choice = POLL_READABLE;
	} else if (search->peers == 1) {
		search->file = search->peer_file;
		search->choice = POLL_ONLY_PEER;
	}
}

/* The thread slept only because this list was empty, so its first entry is what woke it. */
GLOBAL int search_epoll(uint64_t file, struct poll_search *search)
{
	struct eventpoll *epoll = BPF_CORE_READ((struct file *)file, private_data);
	void *first = BPF_CORE_READ(epoll, rdllist.next);
	if (!search || first == (void *)epoll + bpf_core_field_offset(epoll->rdllist))
		return 0;
	struct epitem *item = first - bpf_core_field_offset(struct epitem, rdllink);
	search->file = (uint64_t)BPF_CORE_READ(item, ffd.file);
	uint32_t events = BPF_CORE_READ(item, event.events);
	int choice = readiness(search->file, events);
	search->choice = choice > 0 ? choice : events & POLLIN ? POLL_READABLE : POLL_WRITABLE;
	return 0;
}
