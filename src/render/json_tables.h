/* The report's tables as JSON objects, a row at a time. The CSV is made from the same. */
#pragma once
#include <jansson.h>

#include "analysis/profile/counters.h"
#include "analysis/profile/rows.h"
#include "analysis/profile/waits.h"

struct json_tables {
	const struct profile *profile;
	size_t limit;
	const struct longest *longest; /* for the caller to set */
	struct metric *metrics;	       /* stb_ds array */
	json_t **names;		       /* by function_id, made when first needed */
	struct {
		call_id key;
		json_t *value;
	} * stacks;
};

void json_tables_init(struct json_tables *tables, const struct profile *profile, size_t limit);
void json_tables_deinit(struct json_tables *tables);

/* Borrows each row of a table in turn, so that the table is never whole in memory. */
struct row_sink {
	void (*take)(void *context, const json_t *row);
	void *context;
};

typedef void json_table(struct json_tables *tables, struct row_sink sink);

json_table json_threads, json_processes, json_functions, json_callers, json_callees, json_paths,
	json_waits, json_kinds, json_objects;
json_table json_longest; /* needs `longest` */

/* Adds the `function`, `file`, `line` and `stack` of a row. */
void json_set_site(struct json_tables *tables, json_t *object, const struct row *row);
/* These return a new reference. This one is null for WAKER_UNKNOWN. */
json_t *json_waker(struct json_tables *tables, const struct waker *waker);

json_t *json_seconds(double ns);
json_t *json_count(double count);
/* Text as it is, unless it is not UTF-8: then as text_printable() has it. */
json_t *json_text(const char *untrusted);
json_t *json_words(const struct dictionary *dictionary, words_id words);

/* Enough for nanoseconds over days, and few enough to hide binary fractions. */
#define JSON_DIGITS JSON_REAL_PRECISION(15)
