/*
 * What the symbolizer and its worker say to each other, over a stream socket that is the worker's
 * standard input. Both are the same program, so there are no versions. Numbers are varints.
 */
#pragma once
#include <stdint.h>

enum request {
	/* has kallsyms. Descriptors: the activity page, the socket for debug files, kallsyms. */
	REQUEST_START,
	/* id, enum module_access, path. A descriptor, if the access is to a file. */
	REQUEST_MODULE,
	REQUEST_FORGET_MODULE, /* id */
	/* id, then for each region: start, end, file offset, module id or 0. */
	REQUEST_SPACE,
	REQUEST_FORGET_SPACE, /* id */
	REQUEST_STACK,	      /* space id or 0, then what put_stack_copy() writes */
};

enum reply {
	/* number, origin, line, offset, inlined, unnamed, function, file, module path, build id */
	REPLY_SYMBOL,
	/* enum stack_end, user depth, symbol numbers: the user's, then the kernel's */
	REPLY_STACK,
	REPLY_NOTE, /* text */
	/*
	 * module id, a path below DEBUG_DIRECTORY. The worker then waits on the socket for debug
	 * files, for an empty message that has a descriptor if there is such a file.
	 */
	REPLY_WANT_DEBUG_FILE,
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
#define VDSO_PATH "[vdso]"

enum {
	MAX_USER_FRAMES = 65536,
	MAX_TEXT_BYTES = 4096,
	MAX_REPLY_BYTES = 16 << 20,
	MAX_SYMBOLS = 1 << 26,
};
