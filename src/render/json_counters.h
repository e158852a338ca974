/* Counters and their metrics in the report's JSON. docs/counters.md describes the keys. */
#pragma once
#include "analysis/profile/counters.h"
#include "render/json_tables.h"

/* Adds `counters`, `counter_marks` and `metrics` to the row of a thread or process. */
void json_set_counts(const struct json_tables *tables, json_t *row, struct count_scope scope);

/* These describe each, with its total. They return a new reference. */
json_t *json_counters(const struct json_tables *tables);
json_t *json_metrics(const struct json_tables *tables);

/* Where a sampled event happens. Each of its tables has at most `limit` rows. */
json_t *json_event(const struct attribution *attribution, size_t limit);

/* The key that a counter has in a row. The caller frees it. */
char *counter_key(const struct recording *recording, counter_id counter);
