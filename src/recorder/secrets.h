/* Keeps credentials on a command line out of the recording. docs/record.md lists the rules. */
#pragma once
#include <stddef.h>

#include "recording/dictionary.h"

#define REDACTED "[redacted]"

/* Adds a command line, with what looks like a secret replaced. */
words_id add_redacted_words(struct dictionary *dictionary, const char *const *words, size_t count);
