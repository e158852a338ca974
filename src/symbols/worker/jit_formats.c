#include "symbols/worker/jit_formats.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "symbols/protocol.h"

/* A number, with or without 0x, and the blanks that must follow it. */
static bool read_hex_field(struct byte_reader *line, uint64_t *value)
{
	if (bytes_left(line) > 2 && memcmp(line->at, "0x", 2) == 0)
		line->at += 2;
	int digits = 0;
	for (*value = 0; bytes_left(line) && isxdigit(*line->at); line->at++, digits++)
		*value = *value << 4 |
			 (isdigit(*line->at) ? *line->at - '0' : tolower(*line->at) - 'a' + 10);
	const uint8_t *end = line->at;
	while (bytes_left(line) && isblank(*line->at))
		line->at++;
	return digits && digits <= 16 && line->at > end;
}

size_t parse_perf_map(struct jit_table *table, struct byte_reader bytes, struct jit_time written)
{
	size_t given = bytes_left(&bytes);
	const uint8_t *end;
	while (bytes_left(&bytes) && (end = memchr(bytes.at, '\n', bytes_left(&bytes)))) {
		struct byte_reader line = byte_reader_of(bytes.at, end - bytes.at);
		uint64_t start, size;
		if (read_hex_field(&line, &start) && read_hex_field(&line, &size))
			jit_table_add(table, start, size, written, (const char *)line.at,
				      bytes_left(&line));
		bytes.at = end + 1;
	}
	return given - bytes_left(&bytes);
}

enum {
	DUMP_MAGIC = 0x4a695444,
	DUMP_HEADER_BYTES = 40,
	DUMP_USES_PROCESSOR_CLOCK = 1,
	RECORD_HEADER_BYTES = 16,
	RECORD_LOAD = 0,
	RECORD_MOVE = 1,
	/* As much of a record as is ever read. */
	RECORD_START_BYTES = 64 + MAX_TEXT_BYTES,
};

/* These two return the size of what they read, or 0 if it is not all there yet. */
static uint64_t read_header(struct jitdump *dump, struct byte_reader bytes, uint64_t file_bytes)
{
	uint32_t magic = read_u32(&bytes);
	read_u32(&bytes); /* version */
	uint32_t size = read_u32(&bytes);
	read_bytes(&bytes, 20); /* machine, padding, pid, time */
	uint64_t flags = read_u64(&bytes);
	if (bytes.failed)
		return 0;
	dump->unusable = magic != DUMP_MAGIC || size < DUMP_HEADER_BYTES ||
			 (flags & DUMP_USES_PROCESSOR_CLOCK);
	dump->has_header = size <= file_bytes;
	return dump->has_header ? size : 0;
}

static void read_code(struct jitdump *dump, struct jit_table *table, uint32_t type,
		      struct byte_reader body)
{
	read_bytes(&body, 16); /* pid, tid, vma */
	uint64_t old_start = type == RECORD_MOVE ? read_u64(&body) : 0;
	uint64_t start = read_u64(&body), size = read_u64(&body);
	read_u64(&body); /* the code's index */
	dump->unusable |= body.failed;
	if (body.failed)
		return;
	struct jit_time time = { dump->last_ns, dump->last_ns };
	if (type == RECORD_LOAD) {
		jit_table_add(table, start, size, time, (const char *)body.at, bytes_left(&body));
		return;
	}
	const struct jit_function *moved = jit_table_find(table, old_start, dump->last_ns);
	const char *name = moved && moved->start == old_start ? moved->name : "";
	jit_table_add(table, start, size, time, name, strlen(name));
}

static uint64_t read_record(struct jitdump *dump, struct jit_table *table, struct byte_reader bytes,
			    uint64_t file_bytes)
{
	uint32_t type = read_u32(&bytes), size = read_u32(&bytes);
	uint64_t time_ns = read_u64(&bytes);
	dump->unusable |= !bytes.failed && size < RECORD_HEADER_BYTES;
	if (bytes.failed || dump->unusable || size > file_bytes)
		return 0;
	size_t body_bytes = MIN(size - RECORD_HEADER_BYTES, (uint32_t)RECORD_START_BYTES);
	const uint8_t *body = read_bytes(&bytes, body_bytes);
	if (bytes.failed)
		return 0;
	dump->last_ns = without_monotonic_offset(time_ns);
	if (type == RECORD_LOAD || type == RECORD_MOVE)
		read_code(dump, table, type, byte_reader_of(body, body_bytes));
	return size;
}

uint64_t parse_jitdump(struct jitdump *dump, struct jit_table *table, struct byte_reader bytes,
		       uint64_t file_bytes)
{
	uint64_t done = 0;
	while (!dump->unusable && done < bytes_left(&bytes)) {
		struct byte_reader rest =
			byte_reader_of(bytes.at + done, bytes_left(&bytes) - done);
		uint64_t size = dump->has_header ? read_record(dump, table, rest, file_bytes - done)
						 : read_header(dump, rest, file_bytes - done);
		if (!size)
			break;
		done += size;
	}
	return done;
}
