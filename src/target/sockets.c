#include "target/sockets.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"

#define MOST_SOCKETS 100000
#define REPLY_BYTES (32 << 10)

/* Returns whether it wants more. */
typedef bool reply_visitor(void *context, struct byte_reader *reply);

static bool read_into(struct byte_reader *reader, void *result, size_t size)
{
	const uint8_t *bytes = read_bytes(reader, size);
	if (bytes)
		memcpy(result, bytes, size);
	return bytes;
}

/* The body of a message or attribute, whose length includes its header but not its padding. */
static struct byte_reader read_body(struct byte_reader *reader, size_t length, size_t header_size)
{
	const uint8_t *bytes = read_bytes(reader, length - header_size);
	read_bytes(reader, MIN(-length % NLMSG_ALIGNTO, bytes_left(reader)));
	return byte_reader_of(bytes, bytes ? length - header_size : 0);
}

static void ask(int flags, void *request, size_t size, reply_visitor *visit, void *context)
{
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct nlmsghdr header = { .nlmsg_len = sizeof header + size,
				   .nlmsg_type = SOCK_DIAG_BY_FAMILY,
				   .nlmsg_flags = NLM_F_REQUEST | flags };
	struct iovec parts[] = { { &header, sizeof header }, { request, size } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };
	if (fd < 0 || sendmsg(fd, &message, 0) < 0)
		return;
	/* The kernel makes each reply during our call before, so there is no need to wait. */
	uint8_t buffer[REPLY_BYTES];
	for (ssize_t got; (got = recv(fd, buffer, sizeof buffer, MSG_DONTWAIT)) > 0;) {
		struct byte_reader replies = byte_reader_of(buffer, got);
		while (read_into(&replies, &header, sizeof header)) {
			struct byte_reader body =
				read_body(&replies, header.nlmsg_len, sizeof header);
			if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY || !visit(context, &body))
				return;
		}
	}
}

static bool add_internet_socket(void *context, struct byte_reader *reply)
{
	struct internet_socket **sockets = context;
	struct inet_diag_msg found;
	if (!read_into(reply, &found, sizeof found))
		return false;
	struct internet_socket entry = { .key = found.idiag_inode,
					 .state = found.idiag_state,
					 .local_port = ntohs(found.id.idiag_sport),
					 .peer_port = ntohs(found.id.idiag_dport) };
	memcpy(entry.local_address, found.id.idiag_src, sizeof entry.local_address);
	memcpy(entry.peer_address, found.id.idiag_dst, sizeof entry.peer_address);
	hmputs(*sockets, entry);
	return hmlen(*sockets) < MOST_SOCKETS;
}

struct internet_socket *list_internet_sockets(int family, int protocol)
{
	struct inet_diag_req_v2 request = { .sdiag_family = family,
					    .sdiag_protocol = protocol,
					    .idiag_states =
						    ((2U << TCP_CLOSING) - 1) &
						    ~(1U << TCP_TIME_WAIT | 1U << TCP_SYN_RECV) };
	struct internet_socket *sockets = NULL;
	ask(NLM_F_DUMP, &request, sizeof request, add_internet_socket, &sockets);
	return sockets;
}

static void read_unix_path(struct byte_reader *name, struct unix_socket *result)
{
	size_t size = MIN(bytes_left(name), sizeof result->path - 1);
	if (size && read_into(name, result->path, size) && !*result->path)
		*result->path = '@';
}

struct unix_query {
	struct unix_socket *result;
	bool is_found;
};

static bool take_unix_socket(void *context, struct byte_reader *reply)
{
	struct unix_query *query = context;
	struct unix_diag_msg found = { 0 };
	query->is_found = read_into(reply, &found, sizeof found);
	query->result->is_listening = found.udiag_state == TCP_LISTEN;
	for (struct nlattr header; read_into(reply, &header, sizeof header);) {
		struct byte_reader body = read_body(reply, header.nla_len, sizeof header);
		if (header.nla_type == UNIX_DIAG_NAME)
			read_unix_path(&body, query->result);
		else if (header.nla_type == UNIX_DIAG_PEER)
			query->result->peer_inode = read_u32(&body);
	}
	return false;
}

bool find_unix_socket(uint64_t inode, struct unix_socket *result)
{
	struct unix_diag_req request = { .sdiag_family = AF_UNIX,
					 .udiag_ino = inode,
					 .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
					 .udiag_cookie = { INET_DIAG_NOCOOKIE,
							   INET_DIAG_NOCOOKIE } };
	struct unix_query query = { .result = result };
	*result = (struct unix_socket){ 0 };
	ask(0, &request, sizeof request, take_unix_socket, &query);
	return query.is_found;
}
