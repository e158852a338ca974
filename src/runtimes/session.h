/*
 * One process, as the worker sees it, whose runtime has its frames on the native stack. What they
 * point to is read later than the stack was copied, so a runtime must check what it finds there.
 */
#pragma once
#include "runtimes/runtime.h"

enum {
	MAX_SESSION_TEXT_BYTES = 256
};

/* Zero it, and set the first two. Nothing is read for as long as `fd` is -1. */
struct runtime_session {
	struct runtime_plan plan;
	int fd; /* of its /proc/PID/mem, or of any file that is laid out so */

	/* These are for the runtime to set. */
	void *state;
	char note[MAX_SESSION_TEXT_BYTES];   /* for the user, who is told once */
	char object[MAX_SESSION_TEXT_BYTES]; /* what the present stack waits for, if known */
	struct runtime_call *calls;	     /* an array of those of the present stack */
	size_t frame_count;		     /* 0 as each stack begins */
	uint32_t thread_id; /* as the process knows it, if the stack's thread has this full name */
	char thread_name[MAX_SESSION_TEXT_BYTES];

	uint64_t stack_ns; /* when the present stack was taken */
	size_t reads_left;
	bool has_ended; /* the process has exited, or runs another program */
	struct session_page *pages;
};

/* Closes the descriptor. */
void session_deinit(struct runtime_session *session, const struct runtime_type *type);
/* Begins a stack, with a new allowance of reads. */
void session_begin(struct runtime_session *session, const struct stack_copy *stack);

/* The memory as it was at some moment since the stack was taken. Returns whether it read all. */
bool session_read(struct runtime_session *session, void *to, size_t size, uint64_t address);
/* Likewise, but of a process that has ended, it gives the last that was seen there. */
bool session_recall(struct runtime_session *session, void *to, size_t size, uint64_t address);
