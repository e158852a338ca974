#include "runtimes/node/heap.h"

#include <ctype.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/containers.h"
#include "base/search.h"
#include "runtimes/codes.h"
#include "runtimes/node/node.h"

enum {
	MAX_ARRAY_BYTES = 4 << 20,
	MAX_SOURCE_CHARACTERS = 64 << 20,
	MAX_STRING_PIECES = 64,
	NO_TYPE = UINT16_MAX,
};

/* These are alike in every version that is read. */
enum {
	MAP_TYPE = 12,
	ARRAY_LENGTH = 8,
	SCRIPT_SOURCE = 8,
	SCRIPT_NAME = 16,
	SCRIPT_LINE_OFFSET = 24,
	SCRIPT_ID = 64,
	DEBUG_INFO_SCRIPT = 24,
	SCOPE_FLAGS = 8,
	SCOPE_LOCAL_COUNT = 24,
	STRING_LENGTH = 12,
	STRING_FIRST = 16,
	STRING_SECOND = 24,
};

uint64_t js_field(struct js_heap *heap, uint64_t object, size_t offset)
{
	uint64_t value;
	return is_object(object) && session_read(heap->session, &value, sizeof value,
						 object - 1 + offset)
		       ? value
		       : 0;
}

static uint16_t type_of(struct js_heap *heap, uint64_t object)
{
	uint64_t map = js_field(heap, object, 0), meta_map = js_field(heap, map, 0);
	/* What describes a map also describes itself. */
	return meta_map && js_field(heap, meta_map, 0) == meta_map ? js_field(heap, map, MAP_TYPE)
								   : NO_TYPE;
}

uint64_t js_typed(struct js_heap *heap, uint64_t object, uint16_t type)
{
	return type && type_of(heap, object) == type ? object : 0;
}

uint32_t js_length(struct js_heap *heap, uint64_t array)
{
	uint64_t length = js_field(heap, array, ARRAY_LENGTH);
	return (uint32_t)length ? 0 : MAX(small_integer(length), 0);
}

uint64_t js_element(struct js_heap *heap, uint64_t array, uint32_t index)
{
	enum {
		WEAK = 2
	};
	return index < js_length(heap, array)
		       ? js_field(heap, array, JS_ARRAY_START + index * sizeof array) &
				 ~(uint64_t)WEAK
		       : 0;
}

uint64_t js_bytecode_of(struct js_heap *heap, uint64_t object)
{
	const struct node_layout *layout = heap->layout;
	if (js_typed(heap, object, layout->types.function_info))
		object = js_field(heap, object, JS_INFO_DATA);
	if (js_typed(heap, object, layout->types.code))
		object = js_field(heap, object, layout->code_data);
	if (js_typed(heap, object, layout->types.interpreter_data))
		object = js_field(heap, object, sizeof object);
	return js_typed(heap, object, layout->types.bytecode);
}

uint8_t *js_read_bytes(struct js_heap *heap, uint64_t byte_array, size_t start)
{
	size_t size = js_length(heap, byte_array);
	uint8_t *bytes = NULL;
	if (size && size <= MAX_ARRAY_BYTES &&
	    !session_read(heap->session, arraddnptr(bytes, size), size, byte_array - 1 + start))
		arrfree(bytes);
	return bytes;
}

/* The lowest bit is set where the position is one in V8's own source. */
struct js_position js_position_of(int32_t offset, uint64_t packed)
{
	return (struct js_position){ offset,
				     packed & 1 ? -1 : (int32_t)(packed >> 1 & 0x3fffffff) - 1,
				     (int32_t)(packed >> 31 & 0xffff) - 1 };
}

struct js_position *js_read_positions(struct js_heap *heap, uint64_t table)
{
	AUTO_ARRAY uint8_t *bytes = js_read_bytes(heap, table, JS_ARRAY_START);
	struct byte_reader reader = byte_reader_of(bytes, arrlenu(bytes));
	struct js_position *positions = NULL;
	uint32_t offset = -1; /* which stands for the function's entry */
	for (uint64_t packed = 0; bytes_left(&reader);) {
		/* The sign only tells a statement from an expression. */
		offset += read_varint(&reader) >> 1;
		packed += from_zigzag(read_varint(&reader));
		arrput(positions, js_position_of(offset, packed));
	}
	if (reader.failed)
		arrfree(positions);
	heap->bytes += arrlenu(positions) * sizeof *positions;
	return positions;
}

typedef void text_visitor(void *context, const uint16_t *characters, size_t count);

struct text_reading {
	text_visitor *visit;
	void *context;
	int pieces_left;
};

static bool visit_characters(struct js_heap *heap, uint64_t address, size_t count, size_t width,
			     const struct text_reading *reading)
{
	uint16_t wide[2048];
	uint8_t narrow[COUNT_OF(wide)];
	for (size_t done = 0, piece; done < count; done += piece) {
		piece = MIN(count - done, COUNT_OF(wide));
		if (!session_read(heap->session, width == 1 ? (void *)narrow : wide, piece * width,
				  address + done * width))
			return false;
		for (size_t i = 0; width == 1 && i < piece; i++)
			wide[i] = narrow[i];
		reading->visit(reading->context, wide, piece);
	}
	return true;
}

static uint32_t string_length(struct js_heap *heap, uint64_t string)
{
	return js_field(heap, string, STRING_LENGTH - 4) >> 32;
}

/* Visits at most `count` characters, from `start` on. */
/* NOLINTNEXTLINE(misc-no-recursion): pieces_left bounds it */
static bool visit_string(struct js_heap *heap, uint64_t string, uint32_t start, uint32_t count,
			 struct text_reading *reading)
{
	enum {
		SEQUENTIAL,
		JOINED,
		EXTERNAL,
		SLICED,
		FORWARDED = 5,
		REPRESENTATION = 7,
		ONE_BYTE = 8,
		UNCACHED = 16,
		FIRST_OTHER_TYPE = 128,
	};
	uint16_t type = type_of(heap, string);
	if (type >= FIRST_OTHER_TYPE || reading->pieces_left-- <= 0)
		return false;
	uint32_t length = string_length(heap, string);
	if (start >= length || !count)
		return true;
	count = MIN(count, length - start);
	size_t width = type & ONE_BYTE ? 1 : 2;
	uint64_t first = js_field(heap, string, STRING_FIRST);
	uint64_t second = js_field(heap, string, STRING_SECOND);
	switch (type & REPRESENTATION) {
	case SEQUENTIAL:
		return visit_characters(heap, string - 1 + STRING_FIRST + start * width, count,
					width, reading);
	case EXTERNAL:
		return !(type & UNCACHED) &&
		       visit_characters(heap, second + start * width, count, width, reading);
	case SLICED:
		return visit_string(heap, first, start + small_integer(second), count, reading);
	case FORWARDED:
		return visit_string(heap, first, start, count, reading);
	case JOINED:
		length = string_length(heap, first);
		return visit_string(heap, first, start, count, reading) &&
		       (start + count <= length ||
			visit_string(heap, second, MAX(start, length) - length,
				     start + count - MAX(start, length), reading));
	default:
		return false;
	}
}

/* It joins the pairs of UTF-16. */
static void keep_characters(void *context, const uint16_t *characters, size_t count)
{
	uint32_t **points = context;
	for (size_t i = 0; i < count; i++) {
		if (characters[i] >> 10 == 0x37 && arrlen(*points) &&
		    arrlast(*points) >> 10 == 0x36)
			arrlast(*points) = 0x10000 + ((arrlast(*points) & 1023) << 10 |
						      (characters[i] & 1023));
		else
			arrput(*points, characters[i]);
	}
}

/* In UTF-8. NULL if it is no string, or an empty one. */
static char *read_string(struct js_heap *heap, uint64_t string, uint32_t most)
{
	AUTO_ARRAY uint32_t *text = NULL;
	struct text_reading reading = { keep_characters, &text, MAX_STRING_PIECES };
	if (!visit_string(heap, string, 0, most, &reading) || !arrlen(text) || !*text)
		return NULL;
	size_t size = arrlenu(text) * sizeof *text;
	return decode_text((uint8_t *)text, size, (struct code_text){ size, sizeof *text });
}

static const char *keep_name(struct js_heap *heap, const char *name)
{
	if (!heap->names)
		sh_new_strdup(heap->names);
	if (shgeti(heap->names, name) < 0) {
		shputs(heap->names, (struct js_name){ (char *)name });
		heap->bytes += strlen(name) + sizeof *heap->names;
	}
	return shgetp(heap->names, name)->key;
}

struct line_count {
	uint32_t *ends, position;
	bool follows_return;
};

static void count_lines(void *context, const uint16_t *characters, size_t count)
{
	enum {
		LINE_SEPARATOR = 0x2028,
		PARAGRAPH_SEPARATOR
	};
	struct line_count *lines = context;
	for (size_t i = 0; i < count; i++) {
		uint16_t character = characters[i];
		if (character == '\r' || (character == '\n' && !lines->follows_return) ||
		    character == LINE_SEPARATOR || character == PARAGRAPH_SEPARATOR)
			arrput(lines->ends, lines->position + i);
		lines->follows_return = character == '\r';
	}
	lines->position += count;
}

/* V8 has such a table only once something has asked it for a line. */
static uint32_t *read_line_ends(struct js_heap *heap, uint64_t source)
{
	struct line_count lines = { 0 };
	struct text_reading reading = { count_lines, &lines, MAX_STRING_PIECES };
	if (visit_string(heap, source, 0, MAX_SOURCE_CHARACTERS, &reading))
		arrput(lines.ends, lines.position);
	else
		arrfree(lines.ends);
	heap->bytes += arrlenu(lines.ends) * sizeof *lines.ends;
	return lines.ends;
}

/* In place. A module's name is a URL, whose data or query may hold secrets. Any other stays. */
static char *path_of_url(char *name)
{
	if (strncmp(name, "data:", strlen("data:")) == 0)
		name[strlen("data:")] = 0;
	else if (strstr(name, "://"))
		name[strcspn(name, "?#")] = 0;
	if (strncmp(name, "file:///", strlen("file:///")) != 0)
		return name;
	char *to = name;
	for (const char *from = name + strlen("file://"); *from; from++, to++) {
		*to = *from;
		if (*from == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2])) {
			*to = (char)strtoul((char[]){ from[1], from[2], 0 }, NULL, 16);
			from += 2;
		}
	}
	*to = 0;
	return name;
}

static uint64_t script_of(struct js_heap *heap, uint64_t info)
{
	const struct node_layout *layout = heap->layout;
	uint64_t object = js_field(heap, js_typed(heap, info, layout->types.function_info),
				   layout->info_script);
	/* Under a debugger or a tool for coverage, older versions put a DebugInfo in between. */
	return js_typed(heap, object, layout->types.script)
		       ?: js_typed(heap, js_field(heap, object, DEBUG_INFO_SCRIPT),
				   layout->types.script);
}

/* Objects of one size come in one order, so addresses recur together. A script's id never does. */
uint64_t js_stamp_of(struct js_heap *heap, uint64_t info)
{
	uint64_t script = script_of(heap, info);
	return script ? js_field(heap, script, SCRIPT_ID) ^
				js_field(heap, info, heap->layout->info_scope)
		      : 0;
}

/* Returns its key, which outlasts a move; or 0. */
static uint64_t read_script(struct js_heap *heap, uint64_t object)
{
	if (!object)
		return 0;
	AUTO_FREE char *name =
		read_string(heap, js_field(heap, object, SCRIPT_NAME), MAX_CODE_FILE_BYTES);
	uint64_t source = js_field(heap, object, SCRIPT_SOURCE);
	const char *file = name ? path_of_url(name) : "";
	uint64_t key = XXH3_64bits_withSeed(file, strlen(file),
					    js_field(heap, object, SCRIPT_ID) |
						    string_length(heap, source));
	if (hmgeti(heap->scripts, key) < 0) {
		struct js_script script = {
			.key = key,
			.file = keep_name(heap, file),
			.line_ends = read_line_ends(heap, source),
			.first_line = small_integer(js_field(heap, object, SCRIPT_LINE_OFFSET)),
			.roles = node_runtime.roles_of_file(file, NULL),
		};
		hmputs(heap->scripts, script);
		heap->bytes += sizeof script;
	}
	hmgetp(heap->scripts, key)->object = object;
	return key;
}

/* As V8's own tools have it: the declared name, or else the one that the parser inferred. */
static char *read_name(struct js_heap *heap, uint64_t scope)
{
	enum {
		HAS_CLASS_VARIABLE = 1 << 10,
		HAS_NAME = 3 << 12,
		HAS_INFERRED_NAME = 1 << 14,
		FEWEST_HASHED_LOCALS = 75,
	};
	uint64_t word = js_field(heap, scope, SCOPE_FLAGS);
	uint32_t flags = word | word >> 32; /* a small integer, or later a plain one */
	uint32_t locals = small_integer(js_field(heap, scope, SCOPE_LOCAL_COUNT));
	size_t slot = (size_t)locals + (locals < FEWEST_HASHED_LOCALS ? locals : 1) +
		      !!(flags & HAS_CLASS_VARIABLE);
	size_t offset = (1 + heap->layout->scope_locals + slot) * sizeof word;
	char *name = NULL;
	if (flags & HAS_NAME) {
		name = read_string(heap, js_field(heap, scope, offset), MAX_CODE_NAME_BYTES);
		offset += 2 * sizeof word;
	}
	if (!name && flags & HAS_INFERRED_NAME)
		name = read_string(heap, js_field(heap, scope, offset), MAX_CODE_NAME_BYTES);
	return name ?: xstrdup("(anonymous)");
}

bool js_read_function(struct js_heap *heap, uint64_t info, struct js_function *function)
{
	if (heap->bytes > 2 * MAX_KEPT_BYTES)
		return false;
	const struct node_layout *layout = heap->layout;
	uint64_t scope =
		js_typed(heap, js_field(heap, info, layout->info_scope), layout->types.scope);
	uint64_t script = scope ? read_script(heap, script_of(heap, info)) : 0;
	if (!script)
		return false;
	AUTO_FREE char *name = read_name(heap, scope);
	/* A read that failed halfway would pass for a function with no name. */
	if (heap->session->has_ended || !heap->session->reads_left)
		return false;
	*function = (struct js_function){ info, js_stamp_of(heap, info),
					  XXH3_64bits_withSeed(name, strlen(name), script) | 1,
					  script, keep_name(heap, name) };
	return true;
}

struct runtime_call js_call_at(struct js_heap *heap, const struct js_function *function,
			       int32_t source)
{
	const struct js_script *script = hmgetp(heap->scripts, function->script);
	size_t count = arrlenu(script->line_ends);
	size_t index = search_first(i, count, script->line_ends[i] >= (uint32_t)source);
	int64_t line = index < count ? (int64_t)index + 1 + script->first_line : 0;
	return (struct runtime_call){ .code = function->key,
				      .function = function->name,
				      .file = script->file,
				      .line = MAX(line, 0),
				      .roles = script->roles };
}

void js_heap_forget(struct js_heap *heap)
{
	map_each(script, heap->scripts)
		arrfree(script->line_ends);
	shfree(heap->names);
	hmfree(heap->scripts);
	heap->bytes = 0;
}
