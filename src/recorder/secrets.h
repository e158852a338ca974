/* Keeps credentials on a command line out of the recording. docs/record.md lists the rules. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "recording/dictionary.h"

#define REDACTED "[redacted]"

/* Whether the name of an option or variable ends as that of a secret does. */
bool names_secret(const char *name, size_t length);
/* A copy, for the caller to free, with what looks like a secret replaced. */
char *redact_text(const char *text);

/* Adds a command line, with what looks like a secret replaced. */
words_id add_redacted_words(struct dictionary *dictionary, const char *const *words, size_t count);
