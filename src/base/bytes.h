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

const uint8_t *read_bytes(struct byte_reader *reader, uint64_t size);
uint32_t read_u32(struct byte_reader *reader);
uint64_t read_u64(struct byte_reader *reader);
uint64_t read_varint(struct byte_reader *reader);
int64_t read_signed_varint(struct byte_reader *reader); /* zigzag */
/* Text up to a NUL, which must be there. */
const char *read_text(struct byte_reader *reader);

/* These append to an stb_ds array. */
void put_bytes(uint8_t **buffer, const void *bytes, size_t size);
void put_u32(uint8_t **buffer, uint32_t value);
void put_u64(uint8_t **buffer, uint64_t value);
void put_varint(uint8_t **buffer, uint64_t value);
void put_signed_varint(uint8_t **buffer, int64_t value);
void put_text(uint8_t **buffer, const char *text); /* with its NUL */
