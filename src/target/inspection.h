/* What /proc says of the program in a process that runs already. */
#pragma once
#include <stddef.h>
#include <sys/types.h>

#include "base/stack_copy.h"

struct inspection {
	pid_t tid; /* the caller's: any thread of the process that is alive */

	char *executable; /* NULL if it cannot be read */
	char *arguments;  /* each ends with a NUL */
	size_t argument_bytes;
	bool are_arguments_cut;
	struct mapping *mappings; /* stb_ds array */
	int errnum;		  /* if they cannot be read */
};

/* Fills in each, on a pool of threads. */
void inspect_processes(struct inspection *inspections, size_t count, unsigned workers);
void inspection_deinit(struct inspection *inspection);
