/*
 * What a walk of a runtime's own stack follows and leaves. The BPF programs share it.
 *
 * A walk notes only numbers. The names of a piece of code are copied once, when it is first seen.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "runtimes/go/layout.h"
#include "runtimes/node/layout.h"
#include "runtimes/python/layout.h"

/* A process that maps several is read as the one that comes first here. */
enum runtime_kind {
	RUNTIME_NONE,
	RUNTIME_PYTHON,
	RUNTIME_JVM,
	RUNTIME_NODE,
	RUNTIME_GO,
	RUNTIME_KIND_COUNT,
};

struct runtime_plan {
	uint64_t id;	   /* random; a fork keeps it, and an exec does not */
	uint64_t roots[4]; /* addresses of the runtime's variables */
	uint32_t kind;	   /* enum runtime_kind */
	bool has_tasks;	   /* that can be found while they are parked */
	union {
		struct python_layout python;
		struct node_layout node;
		struct go_layout go;
	};
};

enum {
	MAX_NOTES = 2048,
	MAX_RUNTIME_THREADS = 4096,
	MAX_WALK_STEPS = MAX_RUNTIME_THREADS + 2 * MAX_NOTES,
	MAX_CODE_NAME_BYTES = 512,
	MAX_CODE_FILE_BYTES = 1024,
	MAX_LINE_TABLE_BYTES = 32 << 10,
};

/* A call; or with no key an anchor: the calls since the last anchor run in that native frame. */
struct runtime_note {
	uint64_t key;	  /* of the code, unlike that of any other that has had its address */
	uint64_t address; /* of the code; in an anchor, on the native stack */
	int64_t position;
};

enum walk_end {
	WALK_TORN, /* a link led nowhere, or the walk was not made */
	WALK_WHOLE,
	WALK_CUT,
};

/* Room for an engine's own header, so that it can send a record from where it was made. */
typedef uint64_t record_envelope[3];

struct runtime_notes {
	record_envelope envelope;
	uint64_t plan_id;
	uint64_t thread_pointer;
	/* If the thread waits for the runtime's global lock: the id of the thread that has it. */
	uint64_t holder_id;
	bool awaits_global_lock;
	bool is_collecting;	   /* the thread, or else that holder, collects garbage */
	uint8_t end, holder_end;   /* enum walk_end */
	uint32_t own_count, count; /* the holder's notes follow the thread's own */
	struct runtime_note notes[MAX_NOTES]; /* leaf first; a record ends after `count` */
};

struct code_text {
	uint32_t size, width; /* in bytes, of all and of each character */
};

struct runtime_code {
	record_envelope envelope;
	uint64_t key;
	uint32_t first_line, table_size;
	struct code_text name_text, file_text;
	uint8_t name[MAX_CODE_NAME_BYTES], file[MAX_CODE_FILE_BYTES];
	uint8_t table[MAX_LINE_TABLE_BYTES]; /* a record ends after table_size */
};

/* All of a walk's variables: a BPF program's stack has no room for them. */
struct runtime_walk {
	/* Its driver sets these, and notes.thread_pointer. */
	struct runtime_plan plan;
	uint64_t waited_address;
	uint64_t thread; /* the runtime's state for the thread: a guess, and later the answer */

	uint64_t phase, steps, candidate, holder, frame, native_frame;
	uint64_t last_code, last_key, word;
	union walked_object {
		uint64_t words[32];
		int32_t halves[64];
		uint8_t bytes[256];
	} frame_copy, code_copy;

	struct runtime_notes notes;
	struct runtime_code code;
};

/* A thread's id in the C library is the start of a block that holds, or ends at, its pointer. */
static inline __attribute__((always_inline)) bool is_id_of_thread(uint64_t id, uint64_t pointer)
{
	return id && pointer - id < 4096;
}
