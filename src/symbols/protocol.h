/*
 * What the symbolizer and its worker say to each other, over a stream socket that is the worker's
 * standard input. Both are the same program, so there are no versions. Numbers are varints.
 */
#pragma once
#include <stdint.h>

enum request {
	/* has kallsyms. Descriptors: the activity page, the socket for debug files, kallsyms. */
	REQUEST_START,
	REQUEST_KERNEL_SYMBOLS, /* read kallsyms now, not at the first kernel frame */
	/* id, enum module_kind, enum module_access, enum runtime_kind, has a descriptor, path,
	 * build id; for MODULE_MEMORY, the bytes of the runtime_plan; for MODULE_PERF_MAP, the time
	 * of its fork, and the perf map and jitdump that it inherits (ids or 0) */
	REQUEST_MODULE,
	REQUEST_FORGET_MODULE, /* id */
	/* id, perf map, jitdump, memory (module ids or 0); for each region: start, end, file
	 * offset, module id or 0. */
	REQUEST_SPACE,
	REQUEST_FORGET_SPACE, /* id */
	REQUEST_STACK, /* space id or 0, then the stack's copy, hints and calls: see stack_codec.h
			*/
	REQUEST_PLACE, /* space id, file offset, address: in the space's one module */
};

enum reply {
	/* number, type, line, offset, address, since, inlined, unnamed, roles, function, file,
	 * module path, build id */
	REPLY_SYMBOL,
	/* enum stack_end, data name or "", user depth, symbol numbers: the user's, then the
	 * kernel's */
	REPLY_STACK,
	REPLY_NOTE, /* text */
	/*
	 * module id, enum wanted_file, build id, name. The worker then waits on the socket for
	 * debug files, for an empty message that has a descriptor if there is such a file.
	 */
	REPLY_WANT_FILE,
	REPLY_THREAD_NAME, /* see symbolizer_sink.thread_name */
};

enum wanted_file {
	WANT_FIRST_DEBUG_FILE, /* that may have this build id or name */
	WANT_NEXT_DEBUG_FILE,
	WANT_MODULE_FILE, /* a perf map or jitdump, which may not have been there before */
};

enum module_kind {
	MODULE_MAPPED,
	MODULE_RECORDED, /* known by its build id; the file at its path may be another */
	MODULE_PERF_MAP,
	MODULE_JITDUMP,
	MODULE_MEMORY, /* all of one process's, for its runtime_session */
};

/* How far the worker may read a module. Each crash on it takes it one step down. */
enum module_access {
	ACCESS_ALL,
	ACCESS_NO_DEBUG_INFO,
	ACCESS_NONE,
};

/* Shared memory, so that it outlasts a crash. */
struct worker_activity {
	volatile uint64_t module_id; /* what the worker is reading, or 0 */
};

#define DEBUG_DIRECTORY "/usr/lib/debug/"
/* Files are dated by a clock that is up to a scheduler tick behind. */
#define FILE_TICK_NS UINT64_C(10000000)
#define VDSO_PATH "[vdso]"

enum {
	MAX_USER_FRAMES = 65536,
	MAX_TEXT_BYTES = 4096,
	MAX_REPLY_BYTES = 16 << 20,
	MAX_SYMBOLS = 1 << 26,
};
