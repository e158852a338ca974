#include "symbols/worker/go_table.h"

#include <string.h>

#include "base/bytes.h"
#include "base/search.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Offsets in the table's header, then in a function's record. */
enum {
	HEADER_INSTRUCTION_BYTES = 6,
	HEADER_FUNCTION_COUNT = 8,
	HEADER_TEXT_START = 24,
	HEADER_NAMES = 32,
	HEADER_VALUES = 56,
	HEADER_FUNCTIONS = 64,
	RECORD_NAME = 4,
	RECORD_SP_VALUES = 16,
	RECORD_FLAGS_1_18 = 37,
	RECORD_FLAGS_1_20 = 41,
};

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
};

static struct byte_reader reader_at(const Elf_Data *table, uint64_t offset)
{
	if (offset > table->d_size)
		offset = table->d_size;
	return byte_reader_of((const uint8_t *)table->d_buf + offset, table->d_size - offset);
}

static uint32_t u32_at(const Elf_Data *table, uint64_t offset)
{
	struct byte_reader reader = reader_at(table, offset);
	return read_u32(&reader);
}

static uint64_t u64_at(const Elf_Data *table, uint64_t offset)
{
	struct byte_reader reader = reader_at(table, offset);
	return read_u64(&reader);
}

static const Elf_Data *find_table(const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".gopclntab", &header)
				   ?: elf_file_section(file, ".data.rel.ro.gopclntab", &header);
	const Elf_Data *table = elf_getdata(section, NULL);
	if (!table || !table->d_buf)
		return NULL;
	return u32_at(table, 0) == MAGIC_1_18 || u32_at(table, 0) == MAGIC_1_20 ? table : NULL;
}

static uint64_t text_start(const struct elf_file *file, const Elf_Data *table)
{
	GElf_Shdr text;
	uint64_t start = u64_at(table, HEADER_TEXT_START);
	return !start && elf_file_section(file, ".text", &text) ? text.sh_addr : start;
}

/* The index is pairs of a start and a record, sorted, with one more start for the end. */
static bool find_record(const Elf_Data *table, uint64_t text_offset, uint64_t *record)
{
	uint64_t index = u64_at(table, HEADER_FUNCTIONS);
	uint64_t count = u32_at(table, HEADER_FUNCTION_COUNT);
	if (text_offset < u32_at(table, index) || text_offset >= u32_at(table, index + 8 * count))
		return false;
	size_t next = search_first(i, count, text_offset < u32_at(table, index + 8 * i));
	*record = index + u32_at(table, index + 8 * (next - 1) + 4);
	return true;
}

/* Runs of a zigzag change to the value, which starts at -1, and the units that it holds for. */
static bool value_at(struct byte_reader runs, uint64_t distance, int32_t *result)
{
	uint32_t value = UINT32_MAX;
	for (uint64_t end = 0; bytes_left(&runs);) {
		uint32_t change = read_varint(&runs);
		if (!change && end)
			break;
		value += change >> 1 ^ -(change & 1);
		end += read_varint(&runs);
		if (distance < end) {
			*result = (int32_t)value;
			return value < INT32_MAX / 2;
		}
	}
	return false;
}

bool go_function_at(const struct elf_file *file, uint64_t address, struct go_function *function)
{
	const Elf_Data *table = find_table(file);
	uint64_t record;
	if (!table || !find_record(table, address - text_start(file, table), &record))
		return false;
	struct byte_reader name =
		reader_at(table, u64_at(table, HEADER_NAMES) + u32_at(table, record + RECORD_NAME));
	bool is_old = u32_at(table, 0) == MAGIC_1_18;
	uint32_t flags = u32_at(table, record + (is_old ? RECORD_FLAGS_1_18 : RECORD_FLAGS_1_20));
	*function = (struct go_function){ .name = (const char *)name.at,
					  .start = text_start(file, table) + u32_at(table, record),
					  .is_outermost = flags & FLAG_TOP_FRAME,
					  .switches_stacks = flags & FLAG_WRITES_SP };
	uint32_t values = u32_at(table, record + RECORD_SP_VALUES);
	uint8_t unit_bytes = u32_at(table, HEADER_INSTRUCTION_BYTES);
	return values && unit_bytes && memchr(name.at, 0, bytes_left(&name)) &&
	       value_at(reader_at(table, u64_at(table, HEADER_VALUES) + values),
			(address - function->start) / unit_bytes, &function->pushed_bytes);
}
