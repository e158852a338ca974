/* What dwell says on stderr. Whatever is in a message stays text. */
#pragma once
#include "base/error.h"

/* Prints "dwell: " and the message. */
PRINTF_LIKE(1) void say(const char *format, ...);

/* Prints and frees the error, and returns `status`. */
int fail_with(int status, struct error *error);
