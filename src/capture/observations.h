/* What an engine observes. The BPF programs fill these in directly. Pids are in our namespace. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/request_flag.h"
#include "base/thread_state.h"
#include "base/waker_type.h"

/* Since the thread was first watched. */
struct totals {
	uint64_t state_ns[STATE_COUNT];
	uint64_t switches, preemptions;
	uint64_t lost_samples, lost_ns[STATE_COUNT];
	uint64_t missed_turns;
};

struct thread_identity {
	uint64_t key; /* the engine's own number for it, never reused */
	uint64_t start_ns, process_start_ns;
	uint32_t pid, tid, ns_pid, ns_tid, ppid;
	uint32_t forked_from; /* the process that it began as a copy of, if we saw that; else 0 */
};

struct thread_report {
	struct thread_identity id;
	uint64_t begin_ns; /* the totals run from here, for as long as they add up to */
	struct totals totals;
	uint32_t state; /* enum thread_state, at the end of that */
	bool is_first;
	bool is_last; /* it is gone, or the recording is over */
	char name[16];
};

/* Time that has been drawn for a stack. See struct sample. */
struct drawn_time {
	uint64_t start_ns, duration_ns, threshold_ns;
	uint64_t wait;
	uint32_t state; /* enum thread_state */
	bool is_open;
	bool began_earlier;
};

enum file_type {
	FILE_UNKNOWN,
	FILE_STORED, /* a regular file, folder or block device */
	FILE_PIPE,
	FILE_SOCKET,
	FILE_TERMINAL,
	FILE_TIMER,
	FILE_EVENT,
	FILE_OTHER,
};

/* From a file's mode and, for a device, its major number. */
static inline __attribute__((always_inline)) enum file_type file_type_of(uint32_t mode,
									 uint32_t major)
{
	enum {
		PIPE = 1,
		CHARACTER_DEVICE = 2,
		FOLDER = 4,
		BLOCK_DEVICE = 6,
		REGULAR = 8,
		SOCKET = 12
	};
	uint32_t type = mode >> 12;
	if (type == SOCKET)
		return FILE_SOCKET;
	if (type == PIPE)
		return FILE_PIPE;
	if (type == REGULAR || type == FOLDER || type == BLOCK_DEVICE)
		return FILE_STORED;
	/* Consoles and serial lines, /dev/tty and /dev/ptmx, pseudo-terminals, USB serial, hvc. */
	bool is_terminal = major == 4 || major == 5 || (major >= 136 && major <= 143) ||
			   major == 166 || major == 188 || major == 229;
	return type == CHARACTER_DEVICE && is_terminal ? FILE_TERMINAL : FILE_OTHER;
}

#define NO_SYSTEM_CALL (-1)
#define UNKNOWN_SYSTEM_CALL (-2)

/* The kernel's state bits. */
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8

#define MAX_PATH_BYTES 256

/* Which end of a TCP connection or Unix stream a socket is. */
enum socket_side {
	SIDE_UNKNOWN,
	SIDE_ACCEPTED,
	SIDE_OPENED,
};

/* The file or socket that a thread waits on. */
struct waited_file {
	uint32_t type;		   /* enum file_type */
	uint16_t family, protocol; /* of a socket: AF_INET, IPPROTO_TCP and the like */
	uint16_t local_port, peer_port;
	uint8_t local_address[16], peer_address[16];
	bool is_listening;
	uint8_t side; /* enum socket_side */
	uint64_t inode;
	char peer_name[16]; /* of the process at the other end of a pipe or Unix socket, if known */
	/* With a NUL. "@NAME" for an abstract socket; "..." in front if its start is cut off. */
	char path[MAX_PATH_BYTES];
};

/* How the file of a poll, select or epoll_wait was chosen, or that of io_uring or libaio. */
enum poll_choice {
	POLL_NO_CHOICE,
	POLL_READABLE, /* it was ready when the wait ended */
	POLL_WRITABLE,
	POLL_CONNECTING, /* it was writable, and nothing has been sent on it yet */
	POLL_ONLY_PEER,	 /* none was, but this is the only connected TCP or UDP socket */
	ASYNC_READ,	 /* this transfer was under way */
	ASYNC_WRITE,
	ASYNC_FSYNC,
	ASYNC_RESIZE,
};

/* What a waiting thread was doing. */
struct wait_facts {
	int64_t system_call; /* of a restarted call, the original; of a 32-bit one, its native twin
			      */
	uint64_t arguments[6];
	uint32_t kernel_state; /* the task's state bits as it went to sleep, or 0 if unknown */
	uint32_t poll_choice;  /* enum poll_choice */
	bool thread_awaits_reply, process_awaits_reply; /* to a call */
	uint32_t awaited_peer; /* the number of the endpoint of all the thread's calls; or 0 */
	/*
	 * The first argument, taken as a descriptor whatever the call; but in a poll the one
	 * chosen, in a page fault the mapped file, and in a call that takes a path the folder
	 * where that starts.
	 */
	struct waited_file file;
	char given_path[MAX_PATH_BYTES]; /* the start of that path: any text, maybe with no NUL */
	char wait_channel[40]; /* where there is no kernel stack, the function that it sleeps in */
};

/* Who ended a wait, or had the CPU. */
struct observed_waker {
	uint64_t thread_key; /* if it is watched */
	uint32_t type;	     /* enum waker_type */
	uint32_t pid;
	char name[16];
};

#define MAX_KERNEL_EVENTS 32

/* What the events of the counter plan gained for a thread in a stretch of time. */
struct observed_counts {
	uint64_t thread_key;
	uint64_t start_ns, duration_ns;
	uint32_t scaled, missed; /* a bit for each event. See enum count_flag */
	bool is_turn;
	uint64_t values[MAX_KERNEL_EVENTS]; /* already scaled */
};

/* See struct turn. */
struct observed_turn {
	uint64_t thread_key, waker_key;
	uint64_t start_ns, runnable_ns, blocked_ns, wait;
	uint32_t cpu, waker_type;
};

/* Where requests come in, or calls go to. A key: no padding. */
struct endpoint {
	uint16_t family; /* 0 stands for all that there was no room to tell apart */
	uint16_t port;
	uint32_t is_peer;
	char address[112]; /* 4 or 16 bytes; or as the path of struct waited_file */
};

/* See struct exchange. Endpoints go by their number in the engine. */
struct observed_request {
	uint64_t connection, number;
	uint64_t start_ns, end_ns, read_ns;
	uint64_t reader_key, sender_key;
	uint64_t parent_connection, parent_number;
	uint32_t endpoint, flags, weight;
	struct observed_calls {
		uint32_t endpoint, count;
		uint64_t ns;
	} calls[PEERS_PER_REQUEST];
};

/* See struct request_count. */
struct observed_request_count {
	uint64_t start_ns, duration_ns;
	uint64_t low_ns, width_ns;
	uint64_t count, ns;
	uint32_t endpoint, flags;
};
