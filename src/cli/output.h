/*
 * The one way to write a page, an export or a table. A file appears whole or not at all, is as
 * private as a recording, and never replaces one. A device or a pipe is streamed to.
 */
#pragma once
#include <stdio.h>

#include "recording/output_file.h"

struct output {
	FILE *stream;
	const char *name;	 /* for messages */
	struct output_file file; /* with no descriptor if the output is streamed */
};

/* What output_open() would refuse, for a command that has long to work before it writes. */
MUST_CHECK struct error *output_check(const char *path);
/* NULL is standard output. Refuses a symbolic link. Deinit even after a failure. */
MUST_CHECK struct error *output_open(struct output *output, const char *path);
/* Until this succeeds, a file that had the name stays as it was. */
MUST_CHECK struct error *output_finish(struct output *output);
void output_deinit(struct output *output);

/* Creates it, or opens one that is empty. The caller closes the result. */
MUST_CHECK struct error *open_output_folder(const char *path, int *result);

typedef struct error *folder_filler(int folder, const void *context);
/* The same, for a folder that is of use only when whole: a failure leaves nothing of it. */
MUST_CHECK struct error *fill_output_folder(const char *path, folder_filler *fill,
					    const void *context);
