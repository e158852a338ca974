#include "recording/writer.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "recording/block.h"
#include "recording/schema.h"

/* Leaves room for the longest record. */
#define FULL_BLOCK_BYTES (MAX_BLOCK_BYTES - 2 * MAX_STRING_BYTES)

struct writer {
	int fd;
	struct retention *retention; /* or NULL */
	struct error *failure;
	const struct dictionary *dictionary;
	ZSTD_CCtx *zstd;
	bool has_header;
	uint64_t chunk_bytes, shift_ns;

	/* Entries are numbered afresh in each chunk, as they are written. 0 is "not yet". */
	uint32_t *local_ids[TABLE_COUNT];
	uint32_t last_local_id[TABLE_COUNT];

	uint8_t *block, *payload;
	bool starts_chunk;
	uint64_t chunk_start_ns;
	uint64_t last_time_ns;
};

struct writer *writer_create(int fd, const struct dictionary *dictionary)
{
	struct writer *writer = xcalloc(1, sizeof *writer);
	writer->fd = fd;
	writer->dictionary = dictionary;
	writer->zstd = ZSTD_createCCtx();
	return writer;
}

struct writer *writer_create_retaining(struct retention *retention,
				       const struct dictionary *dictionary)
{
	struct writer *writer = writer_create(retention->file->fd, dictionary);
	writer->retention = retention;
	return writer;
}

void writer_append_shifted(struct writer *writer, bool has_header, uint64_t shift_ns)
{
	writer->has_header = has_header;
	writer->shift_ns = shift_ns;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	for (int table = 0; table < TABLE_COUNT; table++)
		arrfree(writer->local_ids[table]);
	arrfree(writer->block);
	arrfree(writer->payload);
	error_destroy(writer->failure);
	ZSTD_freeCCtx(writer->zstd);
	free(writer);
}

static struct error *append(struct writer *writer, const uint8_t *bytes, size_t size)
{
	if (writer->retention) {
		TRY(retention_make_room(writer->retention, size,
					writer->starts_chunk ? writer->chunk_start_ns : 0));
		writer->fd = writer->retention->file->fd;
	}
	for (size_t done = 0; done < size;) {
		ssize_t wrote = write(writer->fd, bytes + done, size - done);
		if (wrote > 0)
			done += wrote;
		else if (!wrote || errno != EINTR)
			return error_errno(wrote ? errno : ENOSPC, "cannot write the recording");
	}
	return NULL;
}

static void write_block(struct writer *writer)
{
	if (!arrlen(writer->block))
		return;
	AUTO_ARRAY uint8_t *out = NULL;
	if (!writer->has_header)
		put_file_header(&out);
	writer->has_header = true;
	put_block(&out, writer->zstd, writer->block, arrlen(writer->block), writer->starts_chunk);
	writer->failure = writer->failure ?: append(writer, out, arrlenu(out));
	array_clear(writer->block);
	writer->starts_chunk = false;
	writer->last_time_ns = 0;
}

static void put_record(struct writer *writer, uint32_t tag, const void *payload, size_t size)
{
	size_t before = arrlenu(writer->block);
	put_varint(&writer->block, tag);
	put_varint(&writer->block, size);
	put_bytes(&writer->block, payload, size);
	writer->chunk_bytes += arrlenu(writer->block) - before;
	if (arrlen(writer->block) >= FULL_BLOCK_BYTES)
		write_block(writer);
}

static uint32_t *local_id(struct writer *writer, enum table_id table, uint32_t id)
{
	while (arrlenu(writer->local_ids[table]) <= id)
		arrput(writer->local_ids[table], 0);
	return &writer->local_ids[table][id];
}

static uint64_t field_value(const struct field *field, const void *record)
{
	const void *at = (const char *)record + field->offset;
	bool narrow = field->type == FIELD_U32 || field->type == FIELD_REFERENCE;
	return narrow ? *(const uint32_t *)at : *(const uint64_t *)at;
}

static void ensure_defined(struct writer *writer, enum table_id table, uint32_t id);

static void put_fields(struct writer *writer, const struct schema *schema, const void *record)
{
	for (const struct field *field = schema->fields; field->type; field++)
		if (field->type == FIELD_REFERENCE)
			ensure_defined(writer, field->limit, field_value(field, record));

	size_t size = 0; /* without the zeros at the end, which a reader assumes */
	array_clear(writer->payload);
	for (const struct field *field = schema->fields; field->type; field++) {
		uint64_t value = field_value(field, record);
		if (field->type == FIELD_TIME) {
			value += value ? writer->shift_ns : 0; /* 0 is no time at all */
			put_signed_varint(&writer->payload, value - writer->last_time_ns);
			writer->last_time_ns = value;
		} else if (field->type == FIELD_SIGNED) {
			put_signed_varint(&writer->payload, value);
		} else if (field->type == FIELD_REFERENCE) {
			put_varint(&writer->payload, *local_id(writer, field->limit, value));
		} else {
			put_varint(&writer->payload, value);
		}
		if (arrlast(writer->payload))
			size = arrlenu(writer->payload);
	}
	put_record(writer, schema->tag, writer->payload, size);
}

void writer_restate(struct writer *writer, enum table_id table, uint32_t id)
{
	const struct schema *schema = &table_schemas[table];
	if (table == TABLE_STRING) {
		const char *text = dictionary_text(writer->dictionary, id);
		put_record(writer, schema->tag, text, strnlen(text, MAX_STRING_BYTES));
	} else {
		put_fields(writer, schema, dictionary_entry(writer->dictionary, table, id));
	}
	*local_id(writer, table, id) = ++writer->last_local_id[table];
}

static void ensure_defined(struct writer *writer, enum table_id table, uint32_t id)
{
	if (!id || *local_id(writer, table, id))
		return;
	/* Lists are written from their start, since recursion would go as deep as they do. */
	AUTO_ARRAY uint32_t *missing = NULL;
	for (uint32_t at = id; at && !*local_id(writer, table, at);) {
		arrput(missing, at);
		at = entry_predecessor(table, dictionary_entry(writer->dictionary, table, at));
	}
	while (arrlen(missing))
		writer_restate(writer, table, arrpop(missing));
}

static void start_chunk(struct writer *writer, uint64_t start_ns)
{
	write_block(writer);
	for (int table = 0; table < TABLE_COUNT; table++) {
		array_clear(writer->local_ids[table]);
		writer->last_local_id[table] = 0;
	}
	writer->starts_chunk = true;
	writer->chunk_start_ns = start_ns;
	writer->chunk_bytes = 0;
}

void writer_add(struct writer *writer, const struct event *event)
{
	if (event->type == EVENT_CHUNK)
		start_chunk(writer, event->chunk.start_ns);
	put_fields(writer, &event_schemas[event->type], event);
}

struct error *writer_flush(struct writer *writer)
{
	write_block(writer);
	if (!writer->failure)
		return NULL;
	struct error *error = error_new("%s", writer->failure->message);
	error->errnum = writer->failure->errnum;
	return error;
}

uint64_t writer_chunk_bytes(const struct writer *writer)
{
	return writer->chunk_bytes;
}
