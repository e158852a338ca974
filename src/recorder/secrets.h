/*
 * Keeps credentials out of what dwell stores. Of a command line it keeps only the words that are
 * known to be harmless. docs/record.md lists the rules.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "recording/dictionary.h"
#include "recording/events.h"

/* Whether the name of an option or variable suggests a secret. */
bool names_secret(const char *name, size_t length);

/*
 * A copy of each word, with all but its harmless part replaced, as an stb_ds array. Files are
 * looked for where process `pid` would find them, unless that is 0, and where dwell would.
 */
char **redact_words(const char *const *words, size_t count, pid_t pid);
void redacted_words_cleanup(char ***words);

/* These add a command line, with "..." in place of the words past a limit. */
words_id add_whole_words(struct dictionary *dictionary, const char *const *words, size_t count);
words_id add_redacted_words(struct dictionary *dictionary, const char *const *words, size_t count,
			    pid_t pid);

/*
 * A path that a process gave to the kernel, as far as it is known to lead somewhere. So many of its
 * first bytes are known already. Free it.
 */
char *redact_path(const char *path, size_t known_bytes, pid_t pid);

/* The value of a variable that holds a runtime's options, with their tuning kept. Free it. */
char *redact_options(const char *value);
/* A value that the user asked for, less a URL's user and what follows a secret's name. Free it. */
char *redact_value(const char *value);
