/* The report's tables as JSON arrays of objects. The CSV is made from the same. */
#pragma once
#include <jansson.h>

#include "analysis/longest.h"
#include "analysis/metrics.h"
#include "analysis/rows.h"

struct json_tables {
	const struct profile *profile;
	size_t limit;
	struct metric *metrics; /* stb_ds array */
	json_t **names;		/* by function_id, made when first needed */
	struct {
		call_id key;
		json_t *value;
	} * stacks;
};

void json_tables_init(struct json_tables *tables, const struct profile *profile, size_t limit);
void json_tables_deinit(struct json_tables *tables);

/* All of these return a new reference. */
json_t *json_threads(struct json_tables *tables);
json_t *json_processes(struct json_tables *tables);
json_t *json_functions(struct json_tables *tables);
json_t *json_callers(struct json_tables *tables);
json_t *json_callees(struct json_tables *tables);
json_t *json_paths(struct json_tables *tables);
json_t *json_waits(struct json_tables *tables);
json_t *json_kinds(struct json_tables *tables);
json_t *json_objects(struct json_tables *tables);
json_t *json_longest(struct json_tables *tables, const struct longest *longest);
/* Adds the `function`, `file`, `line` and `stack` of a row. */
void json_set_site(struct json_tables *tables, json_t *object, const struct row *row);
/* null for WAKER_UNKNOWN. */
json_t *json_waker(struct json_tables *tables, const struct waker *waker);

json_t *json_seconds(double ns);
json_t *json_count(double count);
/* Text as it is, unless it is not UTF-8: then as text_printable() has it. */
json_t *json_text(const char *untrusted);
json_t *json_words(const struct dictionary *dictionary, words_id words);

/* Enough for nanoseconds over days, and few enough to hide binary fractions. */
#define JSON_DIGITS JSON_REAL_PRECISION(15)
