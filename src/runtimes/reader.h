/*
 * Knows which processes run a runtime, and gives their stacks the runtime's calls: from the notes
 * that an engine took, or else from a walk of its own, which stops nothing.
 */
#pragma once
#include <sys/types.h>

#include "runtimes/codes.h"
#include "runtimes/runtimes.h"
#include "runtimes/task_census.h"

/* Zero it. */
struct runtime_reader {
	/* If set, it is told of each plan that a process gets, and with NULL that it has none. */
	void (*follow)(void *context, pid_t pid, const struct runtime_plan *plan);
	void *context;
	/* If set, it takes the place of process_vm_readv(). */
	bool (*read)(const struct target_memory *memory, void *to, size_t size, uint64_t address);

	struct runtime_process *processes;
	struct codes codes;
	struct runtime_walk *walk;
	struct runtime_call *calls, *holder_calls;
};

void runtime_reader_deinit(struct runtime_reader *reader);

/* The process has mapped code of that file. Returns whether that is now its runtime. */
bool runtime_reader_map(struct runtime_reader *reader, pid_t pid, const struct mapping *mapping,
			const struct runtime_image *image);
void runtime_reader_fork(struct runtime_reader *reader, pid_t parent, pid_t child);
/* At an exec or an exit. */
void runtime_reader_forget(struct runtime_reader *reader, pid_t pid);

/* NULL if the process runs no runtime that can be read. */
const struct runtime_plan *runtime_reader_plan(struct runtime_reader *reader, pid_t pid);

struct read_thread {
	pid_t pid, tid;
	uint64_t key; /* the caller's own number for it */
};

/* The runtime's lock that a thread waits for. */
struct runtime_lock {
	const char *name;    /* NULL if there is none */
	uint64_t holder_key; /* 0 if not known */
	struct runtime_calls holder_calls;
};

/*
 * Sets stack->calls, which last until the next call, as does the result. Without the engine's
 * notes it reads the thread now, and keeps what it read only if the native stack is still as it was
 * copied. stack->data_address says what the thread waits on.
 */
struct runtime_lock runtime_reader_add_calls(struct runtime_reader *reader,
					     struct read_thread thread, struct stack_copy *stack);

/*
 * These give notes for a stack_copy, which needs nothing else to be named. They last until the next
 * call, and are NULL if the thread has no runtime. A running thread is read until enough walks
 * agree, and is WALK_TORN if they never do. The caller checks that a blocked one did not run.
 */
const struct runtime_notes *runtime_reader_walk_running(struct runtime_reader *reader,
							struct read_thread thread);
const struct runtime_notes *runtime_reader_walk_blocked(struct runtime_reader *reader,
							struct read_thread thread,
							uint64_t waited_address);

/*
 * Visits the tasks that are parked now, of those that the thread runs. Those that any thread may
 * run count as the first one's. Returns whether it is worth asking again soon.
 */
bool runtime_reader_visit_tasks(struct runtime_reader *reader, struct read_thread thread,
				bool is_thorough, task_visitor *visit, void *context);
