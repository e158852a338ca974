/* Takes batches, and gets them to the server by way of the spool, with backoff. */
#pragma once
#include "fleet/batch.h"
#include "fleet/spool.h"

/* Fill in the server and the spool, and leave the rest as zeros. */
struct sender {
	struct server server;
	struct spool spool;
	struct error *failure; /* of the last attempt; or NULL */
	struct error *held;    /* why requests stay in the spool though nothing fails; or NULL */
	uint64_t retry_ns;     /* CLOCK_MONOTONIC */

	uint64_t backoff_ns;
	enum batch_kind
		first_kind; /* not the one that failed last, so neither holds up the other */
	bool knows_tables, takes_requests;
	/* A batch that the server never takes must not hold up the others. */
	struct queue {
		size_t most_batches; /* in one insert, halved by each failure; 0 for any number */
		struct spooled
			refused; /* the last that failed by itself. Those after it go first */
	} queues[BATCH_KIND_COUNT];
	struct stored_stack {
		struct row_header key;
	} * stored; /* stb_ds map of those that need not be sent again */
};

void sender_deinit(struct sender *sender);

/*
 * Unless it is backing off, sends until the spool is empty or the time has come. True if it is
 * empty, but for requests that are held.
 */
bool sender_flush(struct sender *sender, uint64_t until_ns);
/* Sends at once, and retries until that time. True as above. */
bool sender_drain(struct sender *sender, uint64_t until_ns);
