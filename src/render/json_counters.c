#include "render/json_counters.h"

#include "analysis/profile/functions.h"
#include "base/containers.h"
#include "base/text.h"

static const struct {
	enum amount_mark mark;
	const char *name;
} marks[] = {
	{ AMOUNT_SCALED, "scaled" },
	{ AMOUNT_SHORT, "short" },
	{ AMOUNT_ESTIMATED, "estimated" },
};

static json_t *json_amount(struct amount amount)
{
	return amount_is_known(amount) ? json_count(MAX(amount.value, -0x1p62)) : json_null();
}

char *counter_key(const struct recording *recording, counter_id counter)
{
	return text_printable(counter_name(recording, counter));
}

static json_t *json_name(const struct recording *recording, counter_id counter)
{
	AUTO_FREE char *key = counter_key(recording, counter);
	return json_string(key);
}

static json_t *json_marks(struct amount amount)
{
	json_t *list = json_array();
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (amount.marks & marks[i].mark)
			json_array_append_new(list, json_string(marks[i].name));
	return list;
}

static json_t *json_metric_value(struct metric_value value)
{
	return value.reason ? json_null() : json_real(value.value);
}

static json_t *json_reason(const char *reason)
{
	return reason ? json_text(reason) : json_null();
}

void json_set_counts(const struct json_tables *tables, json_t *row, struct count_scope scope)
{
	const struct counts *counts = profile_counts(tables->profile);
	json_t *values = json_object(), *marked = json_object(), *metrics = json_object();
	for (counter_id id = 0; id < counts->counters; id++) {
		AUTO_FREE char *key = counter_key(counts->recording, id);
		struct amount amount = counts_get(counts, scope, id);
		json_object_set_new(values, key, json_amount(amount));
		if (amount.marks & ~AMOUNT_WITHHELD)
			json_object_set_new(marked, key, json_marks(amount));
	}
	array_each(metric, tables->metrics)
		json_object_set_new(metrics, metric->key,
				    json_metric_value(metric_evaluate(metric, counts, scope)));
	json_object_set_new(row, "counters", values);
	json_object_set_new(row, "counter_marks", marked);
	json_object_set_new(row, "metrics", metrics);
}

json_t *json_counters(const struct json_tables *tables)
{
	const struct counts *counts = profile_counts(tables->profile);
	json_t *table = json_array();
	for (counter_id id = 0; id < counts->counters; id++) {
		const struct counter *counter = &counts->recording->counters[id];
		struct amount total = counts_get(counts, SCOPE_ALL, id);
		json_t *row = json_pack(
			"{so so so ss sb sb sb}", "name", json_name(counts->recording, id), "total",
			json_amount(total), "reason", json_reason(counts_reason(counts, id, total)),
			"domain", count_domain_name(counter->domain), "preset",
			counter->flags & COUNTER_PRESET, "derived",
			counter->flags & COUNTER_DERIVED, "sampled",
			counter->flags & COUNTER_SAMPLED);
		for (size_t i = 0; i < COUNT_OF(marks); i++)
			json_object_set_new(row, marks[i].name,
					    json_boolean(total.marks & marks[i].mark));
		json_array_append_new(table, row);
	}
	return table;
}

json_t *json_metrics(const struct json_tables *tables)
{
	const struct counts *counts = profile_counts(tables->profile);
	json_t *table = json_array();
	array_each(metric, tables->metrics) {
		struct metric_value value = metric_evaluate(metric, counts, SCOPE_ALL);
		json_t *row = json_pack(
			"{ss so so ss sb s[oo]}", "name", metric->key, "value",
			json_metric_value(value), "reason", json_reason(value.reason), "domain",
			count_domain_name(metric->domain), "estimated", value.is_estimated,
			"inputs", json_name(counts->recording, metric->part),
			json_name(counts->recording, metric->whole));
		json_array_append_new(table, row);
	}
	return table;
}

static json_t *event_functions(const struct json_tables *tables)
{
	AUTO_ARRAY struct function_row *rows = profile_functions(tables->profile);
	json_t *table = json_array();
	for (size_t i = 0; i < MIN(arrlenu(rows), tables->limit); i++) {
		AUTO_FREE char *name = function_name(tables->profile->dictionary, rows[i].function);
		json_array_append_new(table, json_pack("{so so so sb}", "name", json_text(name),
						       "self", json_count(rows[i].self_ns), "total",
						       json_count(times_events(&rows[i].times)),
						       "estimated", true));
	}
	return table;
}

static json_t *event_paths(struct json_tables *tables)
{
	AUTO_ARRAY struct row *rows = profile_rows(tables->profile, BY_PATH);
	json_t *table = json_array();
	for (size_t i = 0; i < MIN(arrlenu(rows), tables->limit); i++) {
		json_t *row =
			json_pack("{so sb si}", "events", json_count(times_events(&rows[i].times)),
				  "estimated", true, "threads", (int)rows[i].threads);
		json_set_site(tables, row, &rows[i]);
		json_array_append_new(table, row);
	}
	return table;
}

json_t *json_event(const struct attribution *attribution, size_t limit)
{
	const struct profile *events = &attribution->events;
	AUTO(json_tables_deinit) struct json_tables tables;
	json_tables_init(&tables, events, limit);
	return json_pack("{so so so so so so so}", "name",
			 json_name(events->recording, attribution->counter), "total",
			 json_amount(attribution->total), "marks", json_marks(attribution->total),
			 "no_stack",
			 amount_is_known(attribution->total) ? json_count(attribution->stackless)
							     : json_null(),
			 "selected", json_count(times_events(&events->times)), "functions",
			 event_functions(&tables), "paths", event_paths(&tables));
}
