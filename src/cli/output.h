/* The file that -o names. It holds what its recording does, so it is as private. */
#pragma once
#include <stdio.h>

#include "base/error.h"

/* Fails if the two are one file. */
MUST_CHECK struct error *check_not_recording(const char *path, const char *recording_path);
/* Refuses a symbolic link, and the recording that it is made from, if that is not NULL. */
MUST_CHECK struct error *open_output(const char *path, const char *recording_path, FILE **result);
/* The same, all at once. A file that is there stays as it was unless all of this is written. */
MUST_CHECK struct error *replace_output(const char *path, const char *recording_path,
					const char *bytes, size_t size);
/* Creates it, or opens one that is empty. The caller closes the result. */
MUST_CHECK struct error *open_output_folder(const char *path, int *result);
