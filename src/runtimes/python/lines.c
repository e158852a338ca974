/* CPython's three formats of line table. */
#include "runtimes/python/python.h"

/* 3.9: pairs of steps, in bytes and in lines. A step in lines holds from the new address on. */
static uint32_t line_in_lnotab(struct byte_reader table, uint32_t line, int64_t offset)
{
	bool may_be_cut = bytes_left(&table) == MAX_LINE_TABLE_BYTES;
	int64_t address = 0;
	for (const uint8_t *pair; (pair = read_bytes(&table, 2)); line += (int8_t)pair[1]) {
		address += pair[0];
		if (address > offset)
			return line;
	}
	return may_be_cut ? 0 : line;
}

/* 3.10: pairs of a length in bytes, and the step in lines that comes before it. */
static uint32_t line_in_ranges(struct byte_reader table, uint32_t line, int64_t index)
{
	int64_t end = 0;
	for (const uint8_t *pair; (pair = read_bytes(&table, 2));) {
		bool has_line = (int8_t)pair[1] != INT8_MIN;
		line += has_line ? (int8_t)pair[1] : 0;
		end += pair[0];
		if (end / 2 > index)
			return has_line ? line : 0;
	}
	return 0;
}

/* Six bits to a byte, and the sign in the lowest. */
static uint32_t peek_line_step(struct byte_reader table)
{
	uint32_t value = 0;
	const uint8_t *byte;
	for (int shift = 0; shift < 32 && (byte = read_bytes(&table, 1)); shift += 6) {
		value |= (uint32_t)(*byte & 63) << shift;
		if (!(*byte & 64))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: only an entry's first byte has its top bit set. It holds a form and a length. */
static uint32_t line_in_locations(struct byte_reader table, uint32_t line, int64_t index)
{
	enum {
		SAME_LINE = 10,
		NO_COLUMNS = 13,
		LONG_FORM = 14,
		NO_LOCATION = 15
	};
	int64_t end = 0;
	for (const uint8_t *byte; (byte = read_bytes(&table, 1));) {
		if (!(*byte & 128))
			continue;
		int form = *byte >> 3 & 15;
		if (form == NO_COLUMNS || form == LONG_FORM)
			line += peek_line_step(table);
		else if (form > SAME_LINE && form < NO_COLUMNS)
			line += form - SAME_LINE;
		end += (*byte & 7) + 1;
		if (end > index)
			return form == NO_LOCATION ? 0 : line;
	}
	return 0;
}

uint32_t python_line_at(const struct runtime_plan *plan, struct byte_reader table,
			uint32_t first_line, int64_t position)
{
	if (position < 0)
		return first_line;
	return plan->python.minor == 9	  ? line_in_lnotab(table, first_line, position)
	       : plan->python.minor == 10 ? line_in_ranges(table, first_line, position)
					  : line_in_locations(table, first_line, position);
}
