/* Text that a POSIX shell reads back unchanged. The caller frees it. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* In quotes only if it needs them. */
char *shell_word(const char *text);
char *shell_join(const char *const *words, size_t count);
/* Whether a line is as shell_join() writes them: words, with nothing that a shell would act on. */
bool shell_is_inert(const char *line);
