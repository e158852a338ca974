/* What the symbolizer answers with, which its worker and its tracker share. */
#pragma once
#include <fnmatch.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/stack_end.h"

enum symbol_type {
	SYMBOL_NATIVE,
	SYMBOL_KERNEL,
	SYMBOL_JIT,
	SYMBOL_INTERPRETED,
};

/* One function at one address. Strings are never NULL; what is not known is "" or 0. */
struct symbol {
	enum symbol_type type;
	const char *function; /* demangled, with no parameters; else "library+0xSTART" */
	const char *file;
	uint32_t line;
	const char *module_path;
	const char *build_id; /* in hex */
	uint64_t file_offset; /* of the instruction; in a caller, of the call's last byte */
	uint64_t address;     /* of that byte, as linked; in generated code, as run */
	uint64_t since_ns;    /* see symbolizer_submit_place() */
	bool inlined;	      /* into the frame before it */
	bool unnamed;	      /* `function` is made up from the address */
	unsigned roles;	      /* enum frame_role */
};

/* Frames are the numbers that symbolizer_sink.symbol returned, root first. */
struct named_stack {
	enum stack_end end;
	const uint32_t *user, *kernel;
	size_t user_depth, kernel_depth;
	const char *data_name; /* of the variable at stack_copy.data_address; or NULL */
};

/* Called from symbolizer_pump() alone, but for notes. What they are given lasts for the call. */
struct symbolizer_sink {
	void *context;
	/* A symbol is new. Returns the caller's number for it. */
	uint32_t (*symbol)(void *context, const struct symbol *symbol);
	/* Exactly once for each accepted stack, in the order of submission. */
	void (*stack)(void *context, const struct named_stack *stack);
	/* Something that the user should know, such as why kernel frames have no names. */
	void (*note)(void *context, const char *text);
	/* The next stack is of a thread whose runtime knows it by that id and name. May be NULL. */
	void (*thread_name)(void *context, uint32_t ns_tid, const char *name);
};

/* A runtime announces its jitdump by mapping it as code. */
static inline bool is_jitdump_path(const char *path)
{
	/* " (deleted)" may follow. */
	return fnmatch("jit-+([0-9]).dump?( *)", basename(path), FNM_EXTMATCH) == 0;
}

/* A frame of an earlier recording. */
struct recorded_place {
	enum symbol_type type;
	const char *module_path; /* for generated code, that of a perf map or jitdump */
	const char *build_id;
	uint64_t file_offset, address;
};

/* The worker is `program` run with this one argument. Its main() calls symbolizer_worker_main(). */
#define SYMBOLIZER_WORKER_ARGUMENT "--symbolizer-worker"
int symbolizer_worker_main(void);
