/*
 * Turns copies of stacks into named frames.
 *
 * Binaries belong to the target, so they are parsed in a worker process that has dropped its
 * privileges. This side tracks address spaces, opens files and reads runtimes. No call blocks on
 * the worker; if that dies or hangs it is restarted without the module that it was reading.
 *
 * Tell it of mappings, forks, execs and stacks in the order in which they happened. Pids are those
 * of dwell's own namespace.
 */
#pragma once
#include <poll.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/stack_copy.h"
#include "base/stack_end.h"

enum symbol_origin {
	SYMBOL_NATIVE,
	SYMBOL_KERNEL,
	SYMBOL_JIT,
	SYMBOL_INTERPRETED,
};

/* One function at one address. Strings are never NULL; what is not known is "" or 0. */
struct symbol {
	enum symbol_origin origin;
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
};

/* The worker is `program` run with this one argument. Its main() calls symbolizer_worker_main(). */
#define SYMBOLIZER_WORKER_ARGUMENT "--symbolizer-worker"
int symbolizer_worker_main(void);

struct symbolizer;

MUST_CHECK struct error *symbolizer_create(const char *program, const struct symbolizer_sink *sink,
					   struct symbolizer **result);
/* Ends the worker. Stacks that are still pending get no answer. Accepts NULL. */
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Has the kernel's names read now. That is slow, and otherwise waits for a kernel frame. */
void symbolizer_expect_kernel_frames(struct symbolizer *symbolizer);

/* Opens the file at once, while it is still there. The process may be gone already. */
void symbolizer_map(struct symbolizer *symbolizer, pid_t pid, const struct mapping *mapping);
void symbolizer_fork(struct symbolizer *symbolizer, pid_t parent, pid_t child);
/* What it takes to find the process's perf map. It comes after symbolizer_fork(). */
void symbolizer_identify(struct symbolizer *symbolizer, pid_t pid, pid_t ns_pid, uint64_t start_ns);
/* The process starts again with no mappings. */
void symbolizer_exec(struct symbolizer *symbolizer, pid_t pid);
/* Forgets the process. Its pending stacks are still answered. */
void symbolizer_exit(struct symbolizer *symbolizer, pid_t pid);

/* It follows the processes above, and can give a stack its calls before that is submitted. */
struct runtime_reader *symbolizer_runtimes(struct symbolizer *symbolizer);

/* Queues a copy of the stack. Returns false, and drops it, when the backlog is full. */
MUST_CHECK bool symbolizer_submit(struct symbolizer *symbolizer, pid_t pid,
				  const struct stack_copy *stack);
size_t symbolizer_pending(const struct symbolizer *symbolizer);

/* Every number that symbolizer_sink.symbol gave and that may come again. The caller may change
 * them. */
uint32_t *symbolizer_numbers(struct symbolizer *symbolizer, size_t *count);

/* The worker is a child of the caller. 0 while there is none. */
pid_t symbolizer_worker_pid(const struct symbolizer *symbolizer);

/* A runtime announces its jitdump by mapping it as code. */
bool is_jitdump_path(const char *path);

/* A frame of an earlier recording. */
struct recorded_place {
	enum symbol_origin origin;
	const char *module_path; /* for generated code, that of a perf map or jitdump */
	const char *build_id;
	uint64_t file_offset, address;
};

/*
 * Queues a place like a stack. Native code is answered with its function and those inlined there,
 * and with STACK_WHOLE if its module has DWARF. Generated code is answered with a frame for each
 * function that has been at the address; the last whose since_ns has passed is the one that holds.
 */
MUST_CHECK bool symbolizer_submit_place(struct symbolizer *symbolizer,
					const struct recorded_place *place);
/* Also looks for debug files there: laid out as in /usr/lib/debug, or loose under any name. */
MUST_CHECK struct error *symbolizer_add_debug_folder(struct symbolizer *symbolizer,
						     const char *folder);
/* Lifts the limit of a few seconds on downloads, for when no capture is waiting. */
void symbolizer_wait_for_downloads(struct symbolizer *symbolizer);

/* Sends and receives what it can. Call it when symbolizer_pollfd() is ready, and each second. */
void symbolizer_pump(struct symbolizer *symbolizer);
struct pollfd symbolizer_pollfd(const struct symbolizer *symbolizer);
