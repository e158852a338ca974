/*
 * What sock_diag says of the sockets in dwell's own network namespace. Their inodes are unique on
 * the whole machine, so one of another namespace is not found, and never taken for another.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct internet_socket {
	uint64_t key;  /* its inode */
	uint8_t state; /* TCP_ESTABLISHED and the like, for UDP too */
	uint16_t local_port, peer_port;
	uint8_t local_address[16], peer_address[16];
};

/* An stb_ds map for the caller. On a machine with very many sockets, it lacks some. */
struct internet_socket *list_internet_sockets(int family, int protocol);

struct unix_socket {
	bool is_listening;
	uint64_t peer_inode; /* 0 if there is none, or it has not been accepted yet */
	char path[112];	     /* "@NAME" if it is abstract; "" if it is not bound */
};

bool find_unix_socket(uint64_t inode, struct unix_socket *result);
