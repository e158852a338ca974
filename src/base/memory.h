/* Allocation that does not fail: out of memory ends dwell, and its target runs on. */
#pragma once
#include <stdarg.h>
#include <stddef.h>

#include "base/cleanup.h"

#define PRINTF_LIKE(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))

/* libiberty has functions of the same names, which the linker would take for ours. */
#define ALLOCATOR(name) __asm__("dwell_" #name) __attribute__((returns_nonnull))

void *xcalloc(size_t count, size_t size) ALLOCATOR(xcalloc);
void *xrealloc(void *old, size_t size) ALLOCATOR(xrealloc);
char *xstrdup(const char *text) ALLOCATOR(xstrdup);
char *xstrndup(const char *text, size_t most) ALLOCATOR(xstrndup);
PRINTF_LIKE(1) char *xasprintf(const char *format, ...) ALLOCATOR(xasprintf);
char *xvasprintf(const char *format, va_list args) ALLOCATOR(xvasprintf);
