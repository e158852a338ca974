#include "fleet/sender.h"

#include <string.h>
#include <time.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/containers.h"
#include "fleet/tables.h"

#define FIRST_BACKOFF_NS (250 * NS_PER_MS)
#define LONGEST_BACKOFF_NS (120 * NS_PER_S)
/* A backlog goes in few, large inserts, which is how ClickHouse wants them. */
#define FULL_INSERT_BYTES (8 << 20)
#define MOST_STORED 200000

/* The rows of one or more batches. */
struct load {
	uint8_t *stacks, *buckets;
	struct stored_stack *new_stacks; /* stb_ds map */
};

static void load_deinit(struct load *load)
{
	arrfree(load->stacks);
	arrfree(load->buckets);
	hmfree(load->new_stacks);
}

void sender_deinit(struct sender *sender)
{
	server_deinit(&sender->server);
	spool_deinit(&sender->spool);
	error_destroy(sender->failure);
	error_destroy(sender->held);
	hmfree(sender->stored);
}

static void load_batch(struct sender *sender, struct load *load, const uint8_t *batch)
{
	for (struct byte_reader rows = byte_reader_of(batch, arrlenu(batch)); bytes_left(&rows);) {
		struct stored_stack stack;
		const uint8_t *header = read_bytes(&rows, sizeof stack.key);
		uint64_t size = read_varint(&rows);
		const uint8_t *row = read_bytes(&rows, size);
		if (rows.failed)
			return;
		memcpy(&stack.key, header, sizeof stack.key);
		if (!stack.key.is_stack) {
			put_bytes(&load->buckets, row, size);
		} else if (hmgeti(sender->stored, stack.key) < 0 &&
			   hmgeti(load->new_stacks, stack.key) < 0) {
			put_bytes(&load->stacks, row, size);
			hmputs(load->new_stacks, stack);
		}
	}
}

/* Stacks go first, so that no reader finds a row without them. */
static struct error *send_load(struct sender *sender, enum batch_kind kind, const struct load *load)
{
	static const struct {
		const char *name, *columns;
	} tables[] = { [BATCH_TIMES] = { "times", TIMES_COLUMNS },
		       [BATCH_REQUESTS] = { "requests", REQUESTS_COLUMNS } };
	const struct server *server = &sender->server;
	if (load->stacks)
		TRY(server_insert(server, "stacks", "day, " STACK_COLUMNS, load->stacks,
				  arrlenu(load->stacks)));
	if (hmlen(sender->stored) > MOST_STORED)
		hmfree(sender->stored);
	map_each(stack, load->new_stacks)
		hmputs(sender->stored, *stack);
	return load->buckets ? server_insert(server, tables[kind].name, tables[kind].columns,
					     load->buckets, arrlenu(load->buckets))
			     : NULL;
}

/* A server without the table for requests is asked anew each time, as it may get one any day. */
static struct error *learn_tables(struct sender *sender, enum batch_kind kind)
{
	const struct server *server = &sender->server;
	if (!sender->knows_tables)
		TRY(prepare_inserts(&sender->server));
	sender->knows_tables = true;
	if (kind != BATCH_REQUESTS || sender->takes_requests)
		return NULL;
	TRY(find_requests_table(server, &sender->takes_requests));
	error_destroy(TAKE(sender->held));
	if (!sender->takes_requests)
		sender->held =
			error_new("%s has no table for requests, so they wait in the spool\n"
				  "Run 'dwell fleet init' again to add it. All else is stored.",
				  server->address);
	return NULL;
}

/* Deals with the first of the batches, which are of one kind, and says how many. */
static struct error *send_some(struct sender *sender, const struct spooled *batches, size_t count,
			       size_t *sent)
{
	TRY(learn_tables(sender, batches->kind));
	if (batches->kind == BATCH_REQUESTS && sender->held) {
		TRY(spool_join(&sender->spool, batches, count));
		*sent += count;
		return NULL;
	}
	struct queue *queue = &sender->queues[batches->kind];
	AUTO(load_deinit) struct load load = { 0 };
	size_t taken = 0, most = MIN(count, queue->most_batches ?: count);
	while (taken < most && arrlen(load.stacks) + arrlen(load.buckets) < FULL_INSERT_BYTES) {
		AUTO_ARRAY uint8_t *batch = spool_read(&sender->spool, &batches[taken++]);
		load_batch(sender, &load, batch);
	}
	struct error *error = send_load(sender, batches->kind, &load);
	if (error) {
		queue->most_batches = MAX(taken / 2, 1);
		if (taken == 1)
			queue->refused = *batches;
		return error;
	}
	queue->most_batches = taken < count ? 2 * queue->most_batches : 0;
	for (size_t i = 0; i < taken; i++)
		spool_remove(&sender->spool, &batches[i]);
	*sent += taken;
	return NULL;
}

static void back_off(struct sender *sender)
{
	/* It may come back as another server, or with its tables made anew. */
	sender->knows_tables = sender->takes_requests = false;
	hmfree(sender->stored);
	sender->backoff_ns = MIN(2 * sender->backoff_ns ?: FIRST_BACKOFF_NS, LONGEST_BACKOFF_NS);
	/* By chance, so that a fleet does not return all at once. */
	sender->retry_ns =
		monotonic_ns() + sender->backoff_ns * (0.5 + 0.5 * arc4random() / UINT32_MAX);
}

/* An stb_ds array for the caller to free. */
static struct spooled *line_up(const struct sender *sender, enum batch_kind kind)
{
	AUTO_ARRAY struct spooled *waiting = spool_list(&sender->spool);
	struct spooled *line = NULL;
	for (int is_behind = 0; is_behind < 2; is_behind++)
		array_each(batch, waiting)
			if (batch->kind == kind &&
			    (strcmp(batch->name, sender->queues[kind].refused.name) <= 0) ==
				    is_behind)
				arrput(line, *batch);
	return line;
}

static enum batch_kind other_kind(enum batch_kind kind)
{
	return kind == BATCH_TIMES ? BATCH_REQUESTS : BATCH_TIMES;
}

static bool flush_kind(struct sender *sender, enum batch_kind kind, uint64_t until_ns)
{
	AUTO_ARRAY struct spooled *batches = line_up(sender, kind);
	size_t sent = 0, count = arrlenu(batches);
	while (sent < count && monotonic_ns() >= sender->retry_ns) {
		error_destroy(sender->failure);
		sender->failure = send_some(sender, batches + sent, count - sent, &sent);
		sender->first_kind = sender->failure ? other_kind(kind) : BATCH_TIMES;
		if (sender->failure)
			back_off(sender);
		else
			sender->backoff_ns = 0;
		if (sender->failure || monotonic_ns() >= until_ns)
			break;
	}
	return sent == count;
}

bool sender_flush(struct sender *sender, uint64_t until_ns)
{
	enum batch_kind first = sender->first_kind;
	return flush_kind(sender, first, until_ns) &&
	       flush_kind(sender, other_kind(first), until_ns);
}

bool sender_drain(struct sender *sender, uint64_t until_ns)
{
	sender->retry_ns = sender->backoff_ns = 0;
	while (!sender_flush(sender, UINT64_MAX)) {
		if (sender->retry_ns > until_ns)
			return false;
		struct timespec retry = monotonic_deadline(sender->retry_ns);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &retry, NULL);
	}
	return true;
}
