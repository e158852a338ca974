/*
 * Reads V8's objects, which it takes by tagged pointers. The collector may have moved or freed any
 * of them, so each is checked for its type.
 */
#pragma once
#include "runtimes/session.h"

#define MAX_KEPT_BYTES (64UL << 20) /* past that, all is forgotten, and read again as it comes */

struct js_script {
	uint64_t key;
	uint64_t object; /* where it was last seen */
	const char *file;
	uint32_t *line_ends; /* an array; empty if the source could not be read */
	int32_t first_line;
	unsigned roles;
};

struct js_function {
	uint64_t info; /* its SharedFunctionInfo, when it was read */
	uint64_t stamp, key, script;
	const char *name; /* it lasts until js_heap_forget() */
};

/* The code from `offset` on comes from that place in the source. */
struct js_position {
	int32_t offset, source;
	int32_t inlining; /* -1 in the function itself */
};

/* Zero it, and set the first two. */
struct js_heap {
	struct runtime_session *session;
	const struct node_layout *layout;
	struct js_script *scripts;
	struct js_name {
		char *key;
	} * names;
	size_t bytes; /* of all that was read, and is kept here or by the caller */
};

void js_heap_forget(struct js_heap *heap);

static inline bool is_object(uint64_t value)
{
	return (value & 7) == 1 && value >> 16 && !(value >> 47);
}

static inline int32_t small_integer(uint64_t value)
{
	return (int64_t)value >> 32;
}

/* These give 0 for what cannot be read, or is of another type. */
uint64_t js_field(struct js_heap *heap, uint64_t object, size_t offset);
uint64_t js_element(struct js_heap *heap, uint64_t array, uint32_t index);
uint64_t js_typed(struct js_heap *heap, uint64_t object, uint16_t type);
uint32_t js_length(struct js_heap *heap, uint64_t array);
/* The bytecode of a SharedFunctionInfo, or of baseline code. */
uint64_t js_bytecode_of(struct js_heap *heap, uint64_t object);

/* These return arrays, which are empty on failure. */
uint8_t *js_read_bytes(struct js_heap *heap, uint64_t byte_array, size_t start);
struct js_position *js_read_positions(struct js_heap *heap, uint64_t table);
struct js_position js_position_of(int32_t offset, uint64_t packed);

/* It tells a SharedFunctionInfo from a later one at its address; or is 0. */
uint64_t js_stamp_of(struct js_heap *heap, uint64_t info);
bool js_read_function(struct js_heap *heap, uint64_t info, struct js_function *function);
/* The line is unknown if `source` is negative. */
struct runtime_call js_call_at(struct js_heap *heap, const struct js_function *function,
			       int32_t source);

/* Offsets that are alike in every version that is read. */
enum {
	JS_ARRAY_START = 16,
	JS_INFO_DATA = 8,
	JS_FEEDBACK_INFO = 24,
	JS_SCRIPT_INFOS = 88,
};
