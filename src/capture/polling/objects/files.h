/* The file, pipe or socket that a blocked thread waits on. */
#pragma once
#include "capture/path_calls.h"
#include "capture/polling/objects/peers.h"

#define CROWDED_EPOLLS 64

/* Start with zeros. */
struct object_finder {
	struct peers peers;
	/* Listing an epoll holds it up, so one that proved large is left alone. */
	struct crowded_epolls {
		struct crowded_epoll {
			pid_t pid;
			int fd;
			uint64_t until_ns;
			uint8_t side; /* enum socket_side: of the members that were read */
		} slots[CROWDED_EPOLLS];
	} crowded;
};

void object_finder_deinit(struct object_finder *finder);

/* Fills in the type, inode and path of a zeroed `file`. It stays zeroed if there is none. */
void describe_descriptor(pid_t tid, int fd, struct waited_file *file);
/* Reads the path of the call, and the folder that it starts at. */
void describe_given_path(pid_t tid, const struct path_call *call, struct wait_facts *facts);

/* Completes the facts from read_thread(). `before` is what that was given. */
void find_waited_file(struct object_finder *finder, struct task *task,
		      const struct schedstat *before, struct wait_facts *facts);
