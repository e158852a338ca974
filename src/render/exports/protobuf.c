#include "render/exports/protobuf.h"

#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_SIZED = 2,
};

static void put_tag(uint8_t **out, int field, enum wire_type type)
{
	put_varint(out, (uint64_t)field << 3 | type);
}

void pb_number(uint8_t **out, int field, uint64_t value)
{
	put_tag(out, field, WIRE_VARINT);
	put_varint(out, value);
}

void pb_fixed64(uint8_t **out, int field, uint64_t value)
{
	put_tag(out, field, WIRE_FIXED64);
	put_u64(out, value);
}

void pb_double(uint8_t **out, int field, double value)
{
	uint64_t bits;
	memcpy(&bits, &value, sizeof bits);
	pb_fixed64(out, field, bits);
}

void pb_bytes(uint8_t **out, int field, const void *bytes, size_t size)
{
	put_tag(out, field, WIRE_SIZED);
	put_varint(out, size);
	if (size)
		put_bytes(out, bytes, size);
}

void pb_text(uint8_t **out, int field, const char *text)
{
	pb_bytes(out, field, text, strlen(text));
}

void pb_message(uint8_t **out, int field, uint8_t **inner)
{
	pb_bytes(out, field, *inner, arrlenu(*inner));
	arrfree(*inner);
}
