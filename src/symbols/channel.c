#include "symbols/channel.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/containers.h"

enum {
	HEADER_BYTES = 8, /* the body's size, and the type */
	READ_BYTES = 256 << 10,
};

union fd_space {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(CHANNEL_MAX_FDS * sizeof(int))];
};

static void close_all(int **fds)
{
	array_each(fd, *fds)
		close(*fd);
	arrfree(*fds);
}

void channel_deinit(struct channel *channel)
{
	cleanup_close(&channel->socket);
	close_all(&channel->out_fds);
	close_all(&channel->in_fds);
	arrfree(channel->out);
	arrfree(channel->in);
	*channel = (struct channel){ .socket = -1, .broken = true };
}

uint8_t **channel_begin(struct channel *channel, uint32_t type)
{
	channel->message_start = arrlenu(channel->out);
	put_u32(&channel->out, 0);
	put_u32(&channel->out, type);
	return &channel->out;
}

void channel_end(struct channel *channel)
{
	uint32_t size = htole32(arrlenu(channel->out) - channel->message_start - HEADER_BYTES);
	memcpy(channel->out + channel->message_start, &size, sizeof size);
}

void channel_attach(struct channel *channel, int fd)
{
	arrput(channel->out_fds, fd);
}

size_t channel_unsent(const struct channel *channel)
{
	return arrlenu(channel->out) - channel->out_done;
}

static ssize_t send_some(struct channel *channel)
{
	struct iovec data = { channel->out + channel->out_done, channel_unsent(channel) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
	union fd_space space = { 0 };
	size_t fd_bytes = MIN(arrlenu(channel->out_fds), (size_t)CHANNEL_MAX_FDS) * sizeof(int);
	if (fd_bytes) {
		space.header.cmsg_len = CMSG_LEN(fd_bytes);
		space.header.cmsg_level = SOL_SOCKET;
		space.header.cmsg_type = SCM_RIGHTS;
		memcpy(space.bytes + CMSG_LEN(0), channel->out_fds, fd_bytes);
		message.msg_control = &space;
		message.msg_controllen = CMSG_SPACE(fd_bytes);
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel->socket, &message, MSG_NOSIGNAL));
}

bool channel_flush(struct channel *channel)
{
	while (channel_unsent(channel)) {
		ssize_t sent = send_some(channel);
		if (sent < 0) {
			/* ETOOMANYREFS: descriptors in flight count against the open-file limit. */
			channel->broken |= errno != EAGAIN && errno != ETOOMANYREFS;
			return false;
		}
		close_all(&channel->out_fds);
		channel->out_done += sent;
	}
	array_clear(channel->out);
	channel->out_done = 0;
	return true;
}

static void keep_fds(struct channel *channel, const union fd_space *space)
{
	size_t count = (space->header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
	if (space->header.cmsg_type == SCM_RIGHTS && count)
		memcpy(arraddnptr(channel->in_fds, count), space->bytes + CMSG_LEN(0),
		       count * sizeof(int));
}

bool channel_fill(struct channel *channel)
{
	if (channel->in_done)
		arrdeln(channel->in, 0, channel->in_done);
	channel->in_done = 0;

	size_t kept = arrlenu(channel->in);
	struct iovec data = { arraddnptr(channel->in, READ_BYTES), READ_BYTES };
	union fd_space space = { 0 };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
	if (channel->accepts_fds) {
		message.msg_control = &space;
		message.msg_controllen = sizeof space;
	}
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(channel->socket, &message, MSG_CMSG_CLOEXEC));
	channel->broken |= got == 0 || (got < 0 && errno != EAGAIN);
	arrsetlen(channel->in, kept + MAX(got, 0));
	if (got > 0 && message.msg_controllen)
		keep_fds(channel, &space);
	return got > 0;
}

bool channel_next(struct channel *channel, size_t max_bytes, uint32_t *type,
		  struct byte_reader *body)
{
	size_t left = arrlenu(channel->in) - channel->in_done;
	if (left < HEADER_BYTES)
		return false;
	struct byte_reader reader = byte_reader_of(channel->in + channel->in_done, left);
	uint32_t size = read_u32(&reader);
	*type = read_u32(&reader);
	channel->broken |= size > max_bytes;
	if (size > max_bytes || size > bytes_left(&reader))
		return false;
	*body = byte_reader_of(reader.at, size);
	channel->in_done += HEADER_BYTES + size;
	return true;
}

int channel_take_fd(struct channel *channel)
{
	if (!arrlen(channel->in_fds))
		return -1;
	int fd = channel->in_fds[0];
	arrdel(channel->in_fds, 0);
	return fd;
}
