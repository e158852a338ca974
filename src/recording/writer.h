/* Appends events to a recording. */
#pragma once
#include "base/error.h"
#include "recording/events.h"
#include "recording/retention.h"

struct writer;

/* Borrows the descriptor and the dictionary. Entries are written when an event first needs them. */
struct writer *writer_create(int fd, const struct dictionary *dictionary);
/* The same, for a file that may have limits. */
struct writer *writer_create_retaining(struct retention *retention,
				       const struct dictionary *dictionary);
/* For a member of a merged file: whether one comes before it, and what to add to its times. */
void writer_append_shifted(struct writer *writer, bool has_header, uint64_t shift_ns);
/* Does not flush. Accepts NULL. */
void writer_destroy(struct writer *writer);

/* The first event is a chunk. After a failed write, events are dropped and every flush fails. */
void writer_add(struct writer *writer, const struct event *event);
/* Writes a process or thread now, because it is new or has changed. */
void writer_restate(struct writer *writer, enum table_id table, uint32_t id);
MUST_CHECK struct error *writer_flush(struct writer *writer);

/* Before compression. */
uint64_t writer_chunk_bytes(const struct writer *writer);
