/* Allocation that does not fail: out of memory ends dwell, and its target runs on. */
#pragma once
#include <stdarg.h>
#include <stddef.h>

#include "base/cleanup.h"
#include "base/error.h"

#define NEVER_NULL __attribute__((returns_nonnull))

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xrealloc(void *old, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t most);
NEVER_NULL PRINTF_LIKE(1) char *xasprintf(const char *format, ...);
NEVER_NULL char *xvasprintf(const char *format, va_list args);
