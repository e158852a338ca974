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
#include "symbols/symbol.h"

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
/* What it takes to find the process's files and perf map. It comes after symbolizer_fork(). */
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
/* Whether there has been a process whose functions can be named only while it lives. */
bool symbolizer_needs_living_target(const struct symbolizer *symbolizer);

/* Every number that symbolizer_sink.symbol gave and that may come again. The caller may change
 * them. */
uint32_t *symbolizer_numbers(struct symbolizer *symbolizer, size_t *count);

/* The worker is a child of the caller. 0 while there is none. */
pid_t symbolizer_worker_pid(const struct symbolizer *symbolizer);

/*
 * Queues a place like a stack. Native code is answered with its function and those inlined there,
 * and with STACK_WHOLE if its module has DWARF. Generated code is answered with a frame for each
 * function that has been at the address; the last whose since_ns has passed is the one that holds.
 */
MUST_CHECK bool symbolizer_submit_place(struct symbolizer *symbolizer,
					const struct recorded_place *place);
/* Also looks for debug files there: laid out as in /usr/lib/debug, or flat, under any name. */
MUST_CHECK struct error *symbolizer_add_debug_folder(struct symbolizer *symbolizer,
						     const char *folder);
/* Lifts the limit of a few seconds on downloads, for when no capture is waiting. */
void symbolizer_wait_for_downloads(struct symbolizer *symbolizer);

/* Sends and receives what it can. Call it when symbolizer_pollfd() is ready, and each second. */
void symbolizer_pump(struct symbolizer *symbolizer);
struct pollfd symbolizer_pollfd(const struct symbolizer *symbolizer);
