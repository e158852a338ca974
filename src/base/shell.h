/* Text that a POSIX shell reads back unchanged. The caller frees it. */
#pragma once
#include <stddef.h>

/* In quotes only if it needs them. */
char *shell_word(const char *text);
char *shell_join(const char *const *words, size_t count);
