/* ClickHouse's RowBinary, beyond what base/bytes.h has. An array is a varint and its elements. */
#pragma once
#include <string.h>
#include <xxhash.h>

#include "base/bytes.h"
#include "base/containers.h"
#include "base/memory.h"

/* The low bits of a stack's id are its state, which is then known even if its row is not. */
#define ID_STATE_MASK UINT64_C(3)

/* Numbers are far quicker to group by than names. */
static inline uint64_t host_id(const char *host)
{
	return XXH3_64bits(host, strlen(host));
}

#define SECONDS_A_DAY 86400

/* A stack's frames are one array for each of these, in this order, the texts first. */
enum frame_column {
	COLUMN_FUNCTION,
	COLUMN_FILE,
	COLUMN_MODULE,
	COLUMN_BUILD,
	TEXT_COLUMNS,
	COLUMN_LINE = TEXT_COLUMNS,
	COLUMN_FLAGS,
	FRAME_COLUMNS
};

/* In a frame's `flags` column, above enum frame_flag. */
#define FRAME_TYPE_SHIFT 8
#define FRAME_END_SHIFT 16

static inline void put_string(uint8_t **row, const char *text)
{
	put_varint(row, strlen(text));
	put_bytes(row, text, strlen(text));
}

/* The columns of a Nested one, as stb_ds arrays with `length` elements each. It frees them. */
static inline void put_arrays(uint8_t **row, uint8_t **columns, size_t count, size_t length)
{
	for (size_t i = 0; i < count; i++) {
		put_varint(row, length);
		if (length)
			put_bytes(row, columns[i], arrlenu(columns[i]));
		arrfree(columns[i]);
	}
}

/* Never NULL. The caller frees it. */
static inline char *read_string(struct byte_reader *row)
{
	uint64_t size = read_varint(row);
	const uint8_t *bytes = read_bytes(row, size);
	return bytes ? xstrndup((const char *)bytes, size) : xstrdup("");
}

/* An array's length, which no false one can make greater than the answer. */
static inline size_t read_length(struct byte_reader *row)
{
	uint64_t length = read_varint(row);
	row->failed |= length > bytes_left(row);
	return row->failed ? 0 : length;
}
