#include "recording/decoder.h"

#include <string.h>

#include "base/containers.h"
#include "recording/block.h"
#include "recording/schema.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

struct decoder {
	const struct decoding *decoding;
	uint32_t *ids[TABLE_COUNT];    /* the dictionary's number for each of the chunk's */
	uint32_t *depths[TABLE_COUNT]; /* of each of the dictionary's entries in its list */
	bool chunk_opened;
	uint32_t member;
	uint64_t last_time_ns;
	uint64_t unknown_tag;		       /* one that must be understood */
	struct event events[EVENT_TYPE_COUNT]; /* reused, since reading sets every field */
	uint8_t types[128];		       /* by tag: the event type plus one, or 0 */
};

static void start_chunk(struct decoder *decoder)
{
	for (int table = 0; table < TABLE_COUNT; table++) {
		array_clear(decoder->ids[table]);
		arrput(decoder->ids[table], 0);
	}
	decoder->chunk_opened = false;
}

static ALWAYS_INLINE bool read_field(struct decoder *decoder, const struct field *field,
				     struct byte_reader *rest, void *record)
{
	uint64_t value = bytes_left(rest) ? read_varint(rest) : 0;
	void *at = (char *)record + field->offset;
	if (field->type == FIELD_REFERENCE) {
		if (value >= arrlenu(decoder->ids[field->limit]))
			return false;
		*(uint32_t *)at = decoder->ids[field->limit][value];
		return true;
	}
	if (field->type == FIELD_U32) {
		*(uint32_t *)at = value;
		return value <= (field->limit ? field->limit - 1U : UINT32_MAX);
	}
	if (field->type == FIELD_TIME)
		value = decoder->last_time_ns += from_zigzag(value);
	else if (field->type == FIELD_SIGNED)
		value = from_zigzag(value);
	*(uint64_t *)at = value;
	return value <= MAX_AMOUNT || field->type == FIELD_U64 || field->type == FIELD_SIGNED;
}

static bool read_fields(struct decoder *decoder, const struct schema *schema,
			struct byte_reader payload, void *record)
{
	for (const struct field *field = schema->fields; field->type; field++)
		if (!read_field(decoder, field, &payload, record))
			return false;
	return !payload.failed;
}

static int64_t read_string(struct decoder *decoder, struct byte_reader payload)
{
	struct dictionary *dictionary = decoder->decoding->dictionary;
	size_t size = bytes_left(&payload);
	if (size > MAX_STRING_BYTES)
		return -1;
	AUTO_FREE char *text = xstrndup((const char *)payload.at, size);
	return decoder->decoding->fill_dictionary ? dictionary_add_string(dictionary, text)
						  : dictionary_find_string(dictionary, text);
}

static int64_t read_entry(struct decoder *decoder, enum table_id table, struct byte_reader payload)
{
	struct dictionary *dictionary = decoder->decoding->dictionary;
	union any_entry entry;
	memset(&entry, 0, sizeof entry);
	if (!read_fields(decoder, &table_schemas[table], payload, &entry))
		return -1;
	if (table == TABLE_PROCESS)
		entry.process.member = decoder->member;
	if (!decoder->decoding->fill_dictionary)
		return dictionary_find(dictionary, table, &entry);

	uint32_t predecessor = entry_predecessor(table, &entry);
	uint32_t depth = 1 + (predecessor ? decoder->depths[table][predecessor] : 0);
	if (depth > MAX_DEPTH)
		return -1;
	uint32_t id = dictionary_add(dictionary, table, &entry);
	while (arrlenu(decoder->depths[table]) <= id)
		arrput(decoder->depths[table], depth);
	return id;
}

static ALWAYS_INLINE bool is_sound(enum event_type type, const struct event *event)
{
	if (type == EVENT_SPAN)
		return event->span.thread && span_end_ns(&event->span) <= MAX_AMOUNT;
	if (type == EVENT_SAMPLE)
		return event->sample.thread &&
		       event->sample.start_ns + event->sample.duration_ns <= MAX_AMOUNT;
	if (type == EVENT_TURN)
		return event->turn.thread &&
		       event->turn.runnable_ns + event->turn.blocked_ns <= event->turn.start_ns;
	if (type == EVENT_COUNT)
		return event->count.thread &&
		       event->count.start_ns + event->count.duration_ns <= MAX_AMOUNT;
	if (type == EVENT_SUM)
		return event->sum.thread && event->sum.duration_ns &&
		       event->sum.start_ns + event->sum.duration_ns <= MAX_AMOUNT;
	if (type == EVENT_REQUEST)
		return event->request.start_ns +
			       MAX(event->request.duration_ns, event->request.read_after_ns) <=
		       MAX_AMOUNT;
	if (type == EVENT_REQUEST_COUNT)
		return event->request_count.start_ns + event->request_count.duration_ns <=
			       MAX_AMOUNT &&
		       event->request_count.low_ns + event->request_count.width_ns <= MAX_AMOUNT;
	if (type == EVENT_HIT)
		return event->hit.thread;
	if (type == EVENT_TASK)
		return event->task.thread;
	return true;
}

/* Later times count from this record's, so those alone are read. */
static bool pass_over_turn(struct decoder *decoder, struct byte_reader payload)
{
	const struct schema *schema = &event_schemas[EVENT_TURN];
#pragma GCC unroll 32
	for (size_t i = 0; i < schema->count; i++) {
		uint64_t value = bytes_left(&payload) ? read_varint(&payload) : 0;
		if (schema->fields[i].type == FIELD_TIME) {
			decoder->last_time_ns += from_zigzag(value);
			break; /* no event has two */
		}
	}
	return !payload.failed;
}

/* Given a constant type, this compiles to straight code. */
static ALWAYS_INLINE bool read_unrolled(struct decoder *decoder, enum event_type type,
					struct byte_reader payload)
{
	const struct schema *schema = &event_schemas[type];
#pragma GCC unroll 32
	for (size_t i = 0; i < schema->count; i++)
		if (!read_field(decoder, &schema->fields[i], &payload, &decoder->events[type]))
			return false;
	return !payload.failed && is_sound(type, &decoder->events[type]);
}

/* Nearly all of a file is of three types. */
static bool fill_event(struct decoder *decoder, enum event_type type, struct byte_reader payload)
{
	if (type == EVENT_TURN)
		return read_unrolled(decoder, EVENT_TURN, payload);
	if (type == EVENT_SAMPLE)
		return read_unrolled(decoder, EVENT_SAMPLE, payload);
	if (type == EVENT_REQUEST)
		return read_unrolled(decoder, EVENT_REQUEST, payload);
	struct event *event = &decoder->events[type];
	return read_fields(decoder, &event_schemas[type], payload, event) && is_sound(type, event);
}

static bool read_event(struct decoder *decoder, enum event_type type, struct byte_reader payload)
{
	const struct event *event = &decoder->events[type];
	if (decoder->chunk_opened == (type == EVENT_CHUNK))
		return false; /* it comes first, and once */
	if (type == EVENT_TURN && decoder->decoding->without_turns)
		return pass_over_turn(decoder, payload);
	if (!fill_event(decoder, type, payload))
		return false;
	decoder->chunk_opened = true;
	if (type == EVENT_CHUNK)
		decoder->member = event->chunk.member;
	decoder->decoding->visit(decoder->decoding->context, event);
	return true;
}

static bool read_record(struct decoder *decoder, uint64_t tag, struct byte_reader payload)
{
	if (tag < COUNT_OF(decoder->types) && decoder->types[tag])
		return read_event(decoder, decoder->types[tag] - 1, payload);
	for (int table = 0; table < TABLE_COUNT; table++) {
		if (tag != table_schemas[table].tag)
			continue;
		int64_t id = table == TABLE_STRING ? read_string(decoder, payload)
						   : read_entry(decoder, table, payload);
		if (id >= 0)
			arrput(decoder->ids[table], id);
		return id >= 0;
	}
	if (tag & TAG_MUST_UNDERSTAND)
		decoder->unknown_tag = tag;
	return !decoder->unknown_tag;
}

/* Readers are passed by value, so that they can stay in registers. */
static bool read_block(struct decoder *decoder, struct byte_reader records)
{
	decoder->last_time_ns = 0;
	while (bytes_left(&records)) {
		uint64_t tag = read_varint(&records), size = read_varint(&records);
		const uint8_t *bytes = read_bytes(&records, size);
		if (records.failed)
			return false;
		if (!read_record(decoder, tag, byte_reader_of(bytes, size)))
			return false;
	}
	return true;
}

struct error *decode_file(const struct decoding *decoding, uint64_t *damaged_bytes)
{
	struct decoder decoder = { .decoding = decoding };
	for (int type = 0; type < EVENT_TYPE_COUNT; type++) {
		decoder.events[type].type = type;
		decoder.types[event_schemas[type].tag] = type + 1;
	}
	AUTO(block_reader_deinit) struct block_reader blocks;
	block_reader_init(&blocks, decoding->fd, decoding->file_bytes);
	blocks.offset = MAX(blocks.offset, decoding->offset);

	uint64_t unusable_bytes = 0, damaged_at_chunk = 0;
	bool in_chunk = false;
	for (struct block block; !decoder.unknown_tag && block_reader_next(&blocks, &block);) {
		if (block.starts_chunk) {
			start_chunk(&decoder);
			if (decoding->chunk_offset)
				*decoding->chunk_offset = blocks.offset - block.file_bytes;
			damaged_at_chunk = blocks.damaged_bytes;
			in_chunk = true;
		}
		in_chunk = in_chunk && blocks.damaged_bytes == damaged_at_chunk &&
			   read_block(&decoder, block.records);
		if (!in_chunk)
			unusable_bytes += block.file_bytes;
	}
	*damaged_bytes = blocks.damaged_bytes + unusable_bytes;
	for (int table = 0; table < TABLE_COUNT; table++) {
		arrfree(decoder.ids[table]);
		arrfree(decoder.depths[table]);
	}

	if (blocks.errnum)
		return error_errno(blocks.errnum, "cannot read %s", decoding->name);
	if (decoder.unknown_tag)
		return error_new("%s is from a newer dwell (it has records of type %ju)\n"
				 "Upgrade dwell to read it.",
				 decoding->name, (uintmax_t)decoder.unknown_tag);
	return NULL;
}
