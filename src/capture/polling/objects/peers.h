/* Finds, and remembers for a while, where sockets and pipes lead. */
#pragma once
#include "capture/observations.h"
#include "capture/polling/objects/allowance.h"
#include "target/sockets.h"
#include "target/task.h"

enum {
	INTERNET_PROTOCOLS = 4 /* TCP and UDP, over IPv4 and IPv6 */
};

/* Start with zeros. */
struct peers {
	struct allowance for_sockets, for_other_ends;
	struct known_peer *known;			    /* direct-mapped by inode */
	struct internet_socket *listed[INTERNET_PROTOCOLS]; /* each as it was last listed */
	uint64_t listed_until_ns[INTERNET_PROTOCOLS];
};

void peers_deinit(struct peers *peers);

/*
 * These add to what describe_descriptor() gave for `fd`. What cannot be found, or not within the
 * allowance, is left as zeros.
 */

/* Addresses and paths. Returns whether it is a TCP socket that is still connecting. */
bool find_socket_address(struct peers *peers, pid_t tid, int fd, struct waited_file *file);
/* The name of the process at the other end of a pipe, or of a Unix socket that has no path. */
void find_peer_name(struct peers *peers, const struct task *task, bool is_writing,
		    struct waited_file *file);
