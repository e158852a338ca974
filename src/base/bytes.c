#include "base/bytes.h"

#include <endian.h>
#include <string.h>

#include "base/containers.h"

static uint64_t read_little_endian(struct byte_reader *reader, size_t size)
{
	uint64_t value = 0;
	const uint8_t *bytes = read_bytes(reader, size);
	if (bytes)
		memcpy(&value, bytes, size);
	return le64toh(value);
}

uint32_t read_u32(struct byte_reader *reader)
{
	return read_little_endian(reader, sizeof(uint32_t));
}

uint64_t read_u64(struct byte_reader *reader)
{
	return read_little_endian(reader, sizeof(uint64_t));
}

const char *read_text(struct byte_reader *reader)
{
	size_t left = bytes_left(reader);
	size_t length = left ? strnlen((const char *)reader->at, left) : 0;
	return (const char *)read_bytes(reader, length + 1);
}

void put_bytes(uint8_t **buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(arraddnptr(*buffer, size), bytes, size);
}

void put_u32(uint8_t **buffer, uint32_t value)
{
	value = htole32(value);
	put_bytes(buffer, &value, sizeof value);
}

void put_u64(uint8_t **buffer, uint64_t value)
{
	value = htole64(value);
	put_bytes(buffer, &value, sizeof value);
}

void put_varint(uint8_t **buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		arrput(*buffer, (uint8_t)(value | 0x80));
	arrput(*buffer, (uint8_t)value);
}

void put_signed_varint(uint8_t **buffer, int64_t value)
{
	put_varint(buffer, (uint64_t)value << 1 ^ -(uint64_t)(value < 0));
}

void put_text(uint8_t **buffer, const char *text)
{
	put_bytes(buffer, text, strlen(text) + 1);
}
