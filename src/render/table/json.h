/* Values for programs, and the one way that JSON leaves dwell. */
#pragma once
#include <jansson.h>

#include "recording/dictionary.h"

/* Enough for nanoseconds over days, and few enough to hide binary fractions. */
#define JSON_DIGITS JSON_REAL_PRECISION(15)

/* These return a new reference. */
json_t *json_seconds(double ns);
json_t *json_count(double count);
/* Text as it is, unless it is not UTF-8: then as text_printable() has it. NULL is null. */
json_t *json_text(const char *untrusted);
json_t *json_words(const struct dictionary *dictionary, words_id words);
/* Of an stb_ds array. */
json_t *json_strings(const struct dictionary *dictionary, const string_id *ids);

/*
 * These write only printable ASCII, so that no name can steer a terminal: a value on one line, and
 * a whole document, indented. For one whose size the recording sets, see table_document().
 */
void json_write(FILE *out, const json_t *value);
void json_print(FILE *out, const json_t *document);
