/* Copies of the test's own program, to be mapped, replaced and damaged. */
#pragma once
#include "harness.h"

enum {
	NO_PROCESS = 1 << 23, /* above any pid */
	MAPPED_AT = 0x10000000,
};

/* A new path in a folder that is removed at exit. It lasts until then. */
const char *scratch_path(void);
/* Writes the copy in place if the file exists. Returns `path`. */
const char *copy_program(const char *path);
/* A stack at the start of this function, in a copy that is mapped at MAPPED_AT. */
struct stack_copy stack_in_copy(void);
#define NAME_IN_COPY ";stack_in_copy;"
