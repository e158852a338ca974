/* Little-endian and LEB128 encoding, and the one bounds-checked reader for untrusted bytes. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A read past the end gives zero or NULL and sets `failed` for good, so check once at the end. */
struct byte_reader {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct byte_reader byte_reader_of(const void *bytes, size_t size)
{
	return (struct byte_reader){ bytes, size ? (const uint8_t *)bytes + size : bytes, false };
}

static inline size_t bytes_left(const struct byte_reader *reader)
{
	return reader->end - reader->at;
}

static inline void fail_reader(struct byte_reader *reader)
{
	reader->at = reader->end;
	reader->failed = true;
}

static inline const uint8_t *read_bytes(struct byte_reader *reader, uint64_t size)
{
	if (size > bytes_left(reader)) {
		fail_reader(reader);
		return NULL;
	}
	const uint8_t *bytes = reader->at;
	if (size)
		reader->at += size;
	return bytes;
}

/* Inline, since reading a recording is mostly this. */
static inline __attribute__((always_inline)) uint64_t read_varint(struct byte_reader *reader)
{
	uint64_t value = 0;
#pragma GCC unroll 10
	for (int shift = 0; shift < 64; shift += 7) {
		if (reader->at == reader->end)
			break;
		uint8_t byte = *reader->at++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	fail_reader(reader);
	return 0;
}

static inline int64_t from_zigzag(uint64_t zigzag)
{
	return (int64_t)((zigzag >> 1) ^ -(zigzag & 1));
}

uint32_t read_u32(struct byte_reader *reader);
uint64_t read_u64(struct byte_reader *reader);
/* Text up to a NUL, which must be there. */
const char *read_text(struct byte_reader *reader);

/* These append to an stb_ds array. */
void put_bytes(uint8_t **buffer, const void *bytes, size_t size);
void put_u32(uint8_t **buffer, uint32_t value);
void put_u64(uint8_t **buffer, uint64_t value);
void put_varint(uint8_t **buffer, uint64_t value);
void put_signed_varint(uint8_t **buffer, int64_t value);
void put_text(uint8_t **buffer, const char *text); /* with its NUL */
