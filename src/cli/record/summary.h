/* The first screen, which `record` prints when it is done. */
#pragma once
#include <stdio.h>

#include "base/error.h"

/* `typed`, unless it is NULL, is the command to show in place of the stored title. */
MUST_CHECK struct error *print_summary(const char *recording_path, char *const *typed, FILE *out);
/* What to put after a command that is to read it: a space and its quoted path, or nothing. */
char *recording_argument(const char *path);
