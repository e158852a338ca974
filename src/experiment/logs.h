/* The files that take what a sweep's children print. */
#pragma once
#include "experiment/plan.h"

/* Creates one, or fails if it is there. With --show-output, the result is -1 and there is none. */
MUST_CHECK struct error *log_create(const struct plan *plan, const char *path, int *result);
/* Removes it if nothing was written. */
void log_tidy(const char *path);
/* `what`, and then the end of the log if there is any, on one line. The caller frees it. */
char *log_explain(const char *what, const char *path);
