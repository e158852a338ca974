/*
 * A runtime keeps calls of its own, which the native stack does not show. To add one, give it a
 * folder, a runtime_kind and a row in runtime_types. If it has a walker, list that in
 * capture/bpf/kernel/runtime_notes.h too.
 */
#pragma once
#include <fnmatch.h>

#include "base/bytes.h"
#include "base/frame_state.h"
#include "runtimes/exports.h"
#include "runtimes/notes.h"

#if defined(__x86_64__)
#define READS_RUNTIMES true
#else
#define READS_RUNTIMES false
#endif

#define UNKNOWN_FUNCTION "[unknown function]"
#define COLLECTOR_FUNCTION "[garbage collection]"

static inline bool fits_pattern(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* What a file turned out to be. */
struct runtime_image {
	struct runtime_plan plan; /* with roots as linked, and RUNTIME_NONE if it cannot be read */
	uint64_t code_address, code_offset; /* of one instruction, as linked and in the file */
	char refusal[160];		    /* why not, if it is a runtime nonetheless */
};

struct target_memory {
	/* Returns whether it read all. */
	bool (*read)(const struct target_memory *memory, void *to, size_t size, uint64_t address);
	int pid;
};

struct runtime_session;

/* A frame of the native stack, as the unwinder has reached it. */
struct reached_frame {
	struct frame_state *state;
	bool is_caller;	   /* pc is a return address, not the next instruction to run */
	bool is_generated; /* its code is in no file; or else it is in the runtime's own */
};

enum runtime_step {
	STEP_DECLINED, /* the unwinder does what it would do without the runtime */
	STEP_FRAMED,   /* likewise, but unless it finds a prologue or epilogue, there is a frame */
	STEP_TAKEN,    /* the registers are the caller's, and pc is a return address */
	STEP_FAILED,   /* the stack ends here, with state->failure */
};

struct task_glance {
	uint64_t likeness; /* tasks with the same stack have the same */
	uint64_t wait;	   /* it stays the same until the task runs */
	bool is_ready;	   /* it only lacks a thread */
};

/* All but `detect` may be NULL. */
struct runtime_type {
	const char *global_lock; /* as a wait's object; or NULL */
	/* Where calls have no anchors, each has one native frame whose name begins so. */
	const char *evaluator;
	bool has_native_frames; /* so a walk says nothing without the native stack */

	/* Returns whether the file is this runtime, in whatever version. */
	bool (*detect)(const struct exports *exports, struct runtime_image *image);
	/*
	 * These two are its walker in user space. They fill walk->notes and walk->code. Without the
	 * second, the notes become no calls, and go to the worker as stack_copy.hints.
	 */
	void (*walk)(const struct target_memory *memory, struct runtime_walk *walk);
	bool (*copy_code)(const struct target_memory *memory, struct runtime_walk *walk,
			  const struct runtime_note *note);
	/* Appends to an array the tasks of the thread that walk() would read. */
	void (*list_tasks)(const struct target_memory *memory, struct runtime_walk *walk,
			   uint64_t **tasks);
	/* Fills walk->notes. They end as WALK_TORN unless the task stayed parked. */
	void (*walk_task)(const struct target_memory *memory, struct runtime_walk *walk,
			  uint64_t task);
	/*
	 * In place of that, for tasks that have native stacks and belong to no one thread. Both are
	 * false if it has a thread or has ended. The copy's bytes go into the array `room`.
	 */
	bool (*glance_at_task)(const struct target_memory *memory, const struct runtime_plan *plan,
			       uint64_t task, struct task_glance *glance);
	bool (*copy_task)(const struct target_memory *memory, const struct runtime_plan *plan,
			  uint64_t task, struct task_glance glance, uint8_t **room,
			  struct stack_copy *stack);
	/* 0 if the table does not say. */
	uint32_t (*line_at)(const struct runtime_plan *plan, struct byte_reader table,
			    uint32_t first_line, int64_t position);
	/* The package that a whole stack shows to be the program's own; or NULL. Free it. */
	char *(*find_own_package)(const struct runtime_call *calls, size_t count);
	/* The enum frame_role of code in that file. `own_package` may be NULL. */
	unsigned (*roles_of_file)(const char *file, const char *own_package);
	/* Whether a function of the runtime's binary only serves to run the program. */
	bool (*is_machinery)(const char *binary_path, const char *function);

	/*
	 * The worker calls these two, in this order, for each frame of generated code or of the
	 * runtime's own file, from the leaf on. Only a runtime that has the first gets a session.
	 * It appends the frame's calls to session->calls, leaf first, and they take the frame's
	 * place. Their strings must last until the next stack.
	 */
	void (*expand)(struct runtime_session *session, const struct reached_frame *frame);
	enum runtime_step (*step)(struct runtime_session *session,
				  const struct reached_frame *frame);
	/* Whether it returns to this address in its own file, though no call ends there. */
	bool (*is_planted)(struct runtime_session *session, uint64_t pc);
	/* Frees session->state, which is not NULL. */
	void (*end_session)(struct runtime_session *session);
};
