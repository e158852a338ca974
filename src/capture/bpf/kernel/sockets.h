/* Reads the kernel's sockets, which pass as numbers: see address_of(). */
#pragma once
#include "capture/bpf/kernel/account.h"
#include "capture/bpf/kernel/file_types.h"

/* A plain load where the kernel allows one, as several of these come with each read and send. */
#define FIELD(type, address, member)                                                               \
	(settings.has_casts ? ((struct type *)bpf_rdonly_cast(                                     \
				       (void *)(address), bpf_core_type_id_kernel(struct type)))   \
				      ->member                                                     \
			    : BPF_CORE_READ((struct type *)(address), member))
/* The word that starts at the member. The verifier would not let FIELD's pointer be a number. */
#define WORD(type, address, member)                                                                \
	read_kernel_word((void *)(address) + bpf_core_field_offset(((struct type *)0)->member))

enum transport {
	TRANSPORT_OTHER,
	TRANSPORT_TCP,
	TRANSPORT_UNIX,
};

INLINE enum transport transport_of(uint64_t sock)
{
	if (FIELD(sock, sock, sk_type) != SOCK_STREAM)
		return TRANSPORT_OTHER;
	if (FIELD(sock, sock, sk_protocol) == IPPROTO_TCP)
		return TRANSPORT_TCP;
	return FIELD(sock, sock, __sk_common.skc_family) == AF_UNIX ? TRANSPORT_UNIX
								    : TRANSPORT_OTHER;
}

/* An enum socket_side. */
GLOBAL int side_of(uint64_t sock)
{
	enum transport transport = transport_of(sock);
	uint8_t state = FIELD(sock, sock, __sk_common.skc_state);
	if (!transport || state == TCP_LISTEN)
		return SIDE_UNKNOWN;
	if (transport == TRANSPORT_TCP) {
		/* It inherits the backlog, which may be 0. Only an opener counts its SYN as acked.
		 */
		bool is_accepted =
			FIELD(sock, sock, sk_max_ack_backlog) ||
			(state == TCP_ESTABLISHED && !FIELD(tcp_sock, sock, bytes_acked));
		return is_accepted ? SIDE_ACCEPTED : SIDE_OPENED;
	}
	/* An accepted socket shares its listener's name. The two of a socketpair have none. */
	uint64_t own = WORD(unix_sock, sock, addr), peer = WORD(unix_sock, sock, peer);
	if (!WORD(unix_sock, peer, addr))
		return own ? SIDE_ACCEPTED : SIDE_UNKNOWN;
	int sharers = own ? WORD(unix_address, own, refcnt) : 0;
	return sharers > 1 ? SIDE_ACCEPTED : SIDE_OPENED;
}

/* The listening side has the name, so a client finds it in its peer. */
INLINE struct unix_address *unix_name_of(uint64_t sock)
{
	uint64_t own = WORD(unix_sock, sock, addr), peer = WORD(unix_sock, sock, peer);
	if (own && side_of(sock) != SIDE_OPENED)
		return (struct unix_address *)own;
	return BPF_CORE_READ((struct unix_sock *)peer, addr);
}

/* `name` has room for a struct sockaddr_un and a NUL. */
INLINE void read_unix_name(struct unix_address *address, char *name)
{
	uint64_t length = BPF_CORE_READ(address, len) - sizeof(uint16_t);
	if (length > sizeof(struct sockaddr_un))
		return;
	bpf_probe_read_kernel(name, length,
			      (void *)address + bpf_core_field_offset(address->name) +
				      sizeof(uint16_t));
	name[length] = '\0';
	if (length && !name[0])
		name[0] = '@';
}

/* Each protocol has its own idea of how full a send buffer may be. */
INLINE bool has_room(uint64_t sock, bool is_tcp)
{
	int64_t size = FIELD(sock, sock, sk_sndbuf);
	if (is_tcp)
		return FIELD(sock, sock, sk_wmem_queued) * 3LL <= size * 2;
	int used = WORD(sock, sock, sk_wmem_alloc);
	return used * (FIELD(sock, sock, __sk_common.skc_family) == AF_UNIX ? 4LL : 2LL) <= size;
}

INLINE bool has_stopped_receiving(uint64_t sock)
{
	return FIELD(sock, sock, sk_shutdown) & RCV_SHUTDOWN;
}

/* Of a Unix socket, only those of the last send. */
GLOBAL int unread_bytes(uint64_t sock, int is_tcp)
{
	if (!is_tcp)
		return FIELD(sock, sock, sk_receive_queue.qlen)
			       ? FIELD(sk_buff, WORD(sock, sock, sk_receive_queue.prev), len)
			       : 0;
	/* A FIN takes a sequence number too. */
	int bytes = FIELD(tcp_sock, sock, rcv_nxt) - FIELD(tcp_sock, sock, copied_seq);
	return bytes > 0 ? bytes - has_stopped_receiving(sock) : 0;
}

/* 0 before it is accepted, and once it is closed. */
INLINE uint64_t inode_of(uint64_t sock)
{
	uint64_t socket = WORD(sock, sock, sk_socket); /* which starts a struct socket_alloc */
	return socket ? WORD(socket_alloc, socket, vfs_inode.i_ino) : 0;
}
