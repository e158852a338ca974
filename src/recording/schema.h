/* The layout of every record, as tables that the writer and the reader share. */
#pragma once
#include "recording/events.h"

enum field_type {
	FIELD_END,
	FIELD_U32,	 /* below `limit`, if that is not 0 */
	FIELD_U64,	 /* any value */
	FIELD_AMOUNT,	 /* at most MAX_AMOUNT */
	FIELD_SIGNED,	 /* any value, in zigzag */
	FIELD_TIME,	 /* an amount, stored as its distance from the time before */
	FIELD_REFERENCE, /* to an entry of the table `limit` */
};

struct field {
	uint16_t offset;
	uint8_t type;
	uint8_t limit;
};

struct schema {
	uint32_t tag;
	const struct field *fields; /* in file order; a later release may only append */
};

#define MAX_AMOUNT (UINT64_C(1) << 61)
#define MAX_STRING_BYTES (128 << 10)
#define MAX_DEPTH (128 << 10) /* frames in a stack, or words in a command line */

/* A reader that does not know a tag with this bit must refuse the file. */
#define TAG_MUST_UNDERSTAND 1

extern const struct schema table_schemas[TABLE_COUNT];
extern const struct schema event_schemas[EVENT_TYPE_COUNT];
