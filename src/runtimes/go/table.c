#include "runtimes/go/table.h"

#include <string.h>

#include "base/containers.h"
#include "base/search.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define BUILD_MAGIC "\xff Go buildinf:"

/* Offsets in the table's header, then in a function's record. */
enum {
	HEADER_INSTRUCTION_BYTES = 6,
	HEADER_FUNCTION_COUNT = 8,
	HEADER_TEXT_START = 24,
	HEADER_NAMES = 32,
	HEADER_UNITS = 40,
	HEADER_FILES = 48,
	HEADER_VALUES = 56,
	HEADER_FUNCTIONS = 64,
	HEADER_BYTES = 72,
	RECORD_NAME = 4,
	RECORD_SP_VALUES = 16,
	RECORD_FILE_VALUES = 20,
	RECORD_LINE_VALUES = 24,
	RECORD_MORE_VALUES_COUNT = 28,
	RECORD_UNIT = 32,
};

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
	INLINING_VALUES = 2,
	INLINING_DATA = 3,
	MOST_INLINED = 64,
	MOST_SEARCHED = 1 << 20,
};

/* A record ends with four bytes: an id, flags, padding, and the count of its data. */
static const struct format {
	uint32_t magic;
	uint8_t record_bytes, inlined_bytes, inlined_name, inlined_call;
} formats[] = { { MAGIC_1_18, 40, 20, 12, 16 }, { MAGIC_1_20, 44, 16, 4, 8 } };

static struct byte_reader from(struct byte_reader bytes, uint64_t offset)
{
	read_bytes(&bytes, offset);
	return bytes;
}

static uint32_t u32_at(struct byte_reader bytes, uint64_t offset)
{
	bytes = from(bytes, offset);
	return read_u32(&bytes);
}

static uint64_t u64_at(struct byte_reader bytes, uint64_t offset)
{
	bytes = from(bytes, offset);
	return read_u64(&bytes);
}

static struct byte_reader read_string(struct byte_reader *reader)
{
	uint64_t size = read_varint(reader);
	const uint8_t *bytes = read_bytes(reader, size);
	return reader->failed ? byte_reader_of("", 0) : byte_reader_of(bytes, size);
}

bool go_read_build(struct byte_reader section, struct go_build *build)
{
	enum {
		FLAGS = 15,
		HAS_STRINGS = 2,
		STRINGS = 32
	};
	static const char module_key[] = "\nmod\t";
	*build = (struct go_build){ .module = byte_reader_of("", 0) };
	const uint8_t *header = read_bytes(&section, STRINGS);
	if (section.failed || memcmp(header, BUILD_MAGIC, strlen(BUILD_MAGIC)) != 0)
		return false;
	if (!(header[FLAGS] & HAS_STRINGS))
		return true;
	struct byte_reader version = read_string(&section), facts = read_string(&section);
	AUTO_FREE char *name = xstrndup((const char *)version.at, bytes_left(&version));
	if (strncmp(name, "go1.", strlen("go1.")) == 0)
		build->minor = strtoul(name + strlen("go1."), NULL, 10);
	const uint8_t *key = memmem(facts.at, bytes_left(&facts), module_key, strlen(module_key));
	if (!key)
		return true;
	facts = from(facts, key - facts.at + strlen(module_key));
	const uint8_t *tab = memchr(facts.at, '\t', bytes_left(&facts));
	build->module = byte_reader_of(facts.at, tab ? tab - facts.at : 0);
	return true;
}

bool go_find_module(struct byte_reader section, const struct go_build *build,
		    struct go_module *module)
{
	struct {
		uint64_t header;
		struct {
			uint64_t start, length, capacity;
		} names, units, files, values, records, index;
		uint64_t buckets, lowest_pc, highest_pc, text, sections[18];
	} data;
	for (; bytes_left(&section) >= sizeof data; read_u64(&section)) {
		uint64_t header_bytes = u64_at(section, sizeof data.header) - u64_at(section, 0);
		if (header_bytes < HEADER_BYTES || header_bytes > 2 * HEADER_BYTES)
			continue;
		memcpy(&data, section.at, sizeof data);
		if (!data.names.length || data.names.length != data.names.capacity ||
		    data.records.length != data.records.capacity ||
		    data.records.start != data.index.start ||
		    data.records.start <= data.values.start)
			continue;
		*module =
			(struct go_module){ data.header, data.records.start + data.records.length,
					    data.text, data.sections[build->minor < 20 ? 15 : 17] };
		return true;
	}
	return false;
}

static const struct format *format_of(struct byte_reader bytes)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (u32_at(bytes, 0) == formats[i].magic)
			return &formats[i];
	return NULL;
}

uint64_t go_stated_text(struct byte_reader bytes)
{
	return u64_at(bytes, HEADER_TEXT_START);
}

/* One of the parts whose offsets the header has. */
static struct byte_reader part(const struct go_table *table, int which, uint64_t offset)
{
	return from(from(table->bytes, u64_at(table->bytes, which)), offset);
}

static const char *text_in(const struct go_table *table, int which, uint32_t offset)
{
	struct byte_reader text = part(table, which, offset);
	return read_text(&text);
}

static uint32_t field(const struct go_table *table, uint64_t record, uint64_t offset)
{
	return u32_at(part(table, HEADER_FUNCTIONS, record), offset);
}

/* The index is pairs of a start and a record, sorted, with one more start for the end. */
static uint32_t start_of(const struct go_table *table, uint64_t number)
{
	return field(table, 0, 8 * number);
}

static bool read_function(const struct go_table *table, uint64_t number,
			  struct go_function *function)
{
	const struct format *format = format_of(table->bytes);
	if (!format)
		return false;
	uint32_t record = field(table, 0, 8 * number + 4);
	uint32_t flags = field(table, record, format->record_bytes - 4) >> 8;
	*function = (struct go_function){
		.name = text_in(table, HEADER_NAMES, field(table, record, RECORD_NAME)),
		.record = record,
		.start = table->text + start_of(table, number),
		.end = table->text + start_of(table, number + 1),
		.is_outermost = flags & FLAG_TOP_FRAME,
		.switches_stacks = flags & FLAG_WRITES_SP,
	};
	return function->name;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function)
{
	uint64_t count = u32_at(table->bytes, HEADER_FUNCTION_COUNT),
		 offset = address - table->text;
	if (!count || offset < start_of(table, 0) || offset >= start_of(table, count))
		return false;
	int32_t pushed;
	/* The linker may list C functions too, with nothing but their names. */
	return read_function(table, search_first(i, count, offset < start_of(table, i)) - 1,
			     function) &&
	       go_pushed_bytes(table, function, address, &pushed);
}

bool go_function_named(const struct go_table *table, const char *name, struct go_function *function)
{
	uint32_t count = u32_at(table->bytes, HEADER_FUNCTION_COUNT);
	for (uint32_t i = 0; i < MIN(count, (uint32_t)MOST_SEARCHED); i++) {
		/* This reads no more of a name than it must, as a name may be of any length. */
		uint32_t record = field(table, 0, 8 * i + 4);
		struct byte_reader text =
			part(table, HEADER_NAMES, field(table, record, RECORD_NAME));
		const uint8_t *found = read_bytes(&text, strlen(name) + 1);
		if (found && memcmp(found, name, strlen(name) + 1) == 0)
			return read_function(table, i, function);
	}
	return false;
}

/* Runs of a zigzag change to the value, which starts at -1, and the units that it holds for. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
			uint64_t which, uint64_t address)
{
	uint32_t offset = field(table, function->record, which), value = UINT32_MAX;
	uint8_t unit_bytes = u32_at(table->bytes, HEADER_INSTRUCTION_BYTES);
	struct byte_reader runs = part(table, HEADER_VALUES, offset);
	for (uint64_t end = 0; offset && unit_bytes && bytes_left(&runs);) {
		uint32_t change = read_varint(&runs);
		if (!change && end)
			break;
		value += change >> 1 ^ -(change & 1);
		end += read_varint(&runs);
		if ((address - function->start) / unit_bytes < end)
			return value < INT32_MAX / 2 ? (int32_t)value : -1;
	}
	return -1;
}

bool go_pushed_bytes(const struct go_table *table, const struct go_function *function,
		     uint64_t address, int32_t *bytes)
{
	*bytes = value_at(table, function, RECORD_SP_VALUES, address);
	return *bytes >= 0;
}

static struct go_source source_at(const struct go_table *table, const struct go_function *function,
				  uint64_t address, const char *name)
{
	int32_t file = value_at(table, function, RECORD_FILE_VALUES, address);
	int32_t line = value_at(table, function, RECORD_LINE_VALUES, address);
	if (file < 0 || line < 0)
		return (struct go_source){ .function = name };
	uint64_t number = (uint64_t)field(table, function->record, RECORD_UNIT) + file;
	return (struct go_source){
		name,
		text_in(table, HEADER_FILES, u32_at(part(table, HEADER_UNITS, 0), 4 * number)), line
	};
}

/* The ids of special functions differ between versions, but a wrapper's always follows this one's.
 */
static bool is_wrapper(const struct go_table *table, const struct go_function *function)
{
	uint64_t at = format_of(table->bytes)->record_bytes - 4;
	uint8_t id = field(table, function->record, at);
	struct go_function before;
	return id && go_function_named(table, "runtime.systemstack_switch", &before) &&
	       id == (uint8_t)field(table, before.record, at) + 1;
}

struct go_source *go_sources_at(const struct go_table *table, const struct go_function *function,
				uint64_t address)
{
	const struct format *format = format_of(table->bytes);
	uint64_t more = format->record_bytes;
	uint64_t value_count = field(table, function->record, RECORD_MORE_VALUES_COUNT);
	bool has_tree = value_count > INLINING_VALUES &&
			field(table, function->record, more - 4) >> 24 > INLINING_DATA;
	struct byte_reader tree =
		from(table->function_data,
		     field(table, function->record, more + 4 * (value_count + INLINING_DATA)));
	struct go_source *sources = NULL;
	for (int32_t index;
	     has_tree &&
	     (index = value_at(table, function, more + 4 * INLINING_VALUES, address)) >= 0;) {
		struct byte_reader call = from(tree, (uint64_t)index * format->inlined_bytes);
		const char *name = text_in(table, HEADER_NAMES, u32_at(call, format->inlined_name));
		if (!name || bytes_left(&call) < format->inlined_bytes ||
		    arrlen(sources) == MOST_INLINED) {
			/* The line would be that of another function. */
			array_clear(sources);
			arrput(sources, (struct go_source){ .function = function->name });
			return sources;
		}
		array_insert(sources, 0, source_at(table, function, address, name));
		address = function->start + u32_at(call, format->inlined_call);
	}
	array_insert(sources, 0, source_at(table, function, address, function->name));
	/* Those of go and defer statements have a closure's name, and would pass for the user's. */
	if (is_wrapper(table, function))
		sources[0] = (struct go_source){ function->name, "<autogenerated>", 1 };
	return sources;
}
