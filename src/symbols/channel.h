/*
 * Typed messages and descriptors over a Unix stream socket, buffered both ways. A descriptor
 * arrives no later than the message that it was attached with. It blocks only if its socket does.
 */
#pragma once
#include "base/bytes.h"

struct channel {
	int socket;
	bool accepts_fds; /* otherwise the kernel discards them */
	bool broken;	  /* the peer has gone */
	uint8_t *out, *in;
	size_t out_done, in_done, message_start;
	int *out_fds, *in_fds;
};

/* Closes the socket and the descriptors in transit. */
void channel_deinit(struct channel *channel);

/* Returns the buffer to append the body to, until channel_end(). */
uint8_t **channel_begin(struct channel *channel, uint32_t type);
void channel_end(struct channel *channel);
/* Takes the descriptor. Flush after a few: one write carries at most CHANNEL_MAX_FDS. */
void channel_attach(struct channel *channel, int fd);
enum {
	CHANNEL_MAX_FDS = 8
};

size_t channel_unsent(const struct channel *channel);
/* Returns whether everything has been sent. */
bool channel_flush(struct channel *channel);

/* Reads once, which ends the life of earlier bodies. Returns whether anything came. */
bool channel_fill(struct channel *channel);
/* Gives the next message, if all of it has come. One over `max_bytes` breaks the channel. */
bool channel_next(struct channel *channel, size_t max_bytes, uint32_t *type,
		  struct byte_reader *body);
/* The oldest descriptor that has come, which the caller then owns, or -1. */
int channel_take_fd(struct channel *channel);
