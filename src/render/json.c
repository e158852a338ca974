#include <math.h>

#include "analysis/profile/coverage.h"
#include "base/containers.h"
#include "render/caveats.h"
#include "render/conditions.h"
#include "render/json_counters.h"
#include "render/report.h"

#define SCHEMA 1

static json_t *json_coverage(const struct profile *profile)
{
	struct coverage coverage = profile_coverage(profile);
	json_t *reasons = json_object();
	for (int end = 0; end < STACK_END_COUNT; end++)
		if (stack_is_truncated(end) && coverage.end_ns[end] > 0)
			json_object_set_new(reasons, truncation_key(end),
					    json_seconds(coverage.end_ns[end]));
	json_t *stacks = json_object();
	json_object_set_new(stacks, "whole_s", json_seconds(coverage.end_ns[STACK_WHOLE]));
	json_object_set_new(stacks, "truncated_s", json_seconds(coverage.truncated_ns));
	json_object_set_new(stacks, "kernel_only_s", json_seconds(coverage.kernel_only_ns));
	json_object_set_new(stacks, "unsampled_s", json_seconds(coverage.gap_ns[GAP_UNSAMPLED]));
	json_object_set_new(stacks, "lost_s", json_seconds(coverage.gap_ns[GAP_LOST]));
	json_object_set_new(stacks, "truncated_by_reason", reasons);
	return stacks;
}

static json_t *json_notes(const struct recording *recording)
{
	json_t *notes = json_array();
	array_each(note, recording->notes)
		json_array_append_new(notes,
				      json_text(dictionary_text(&recording->dictionary, *note)));
	return notes;
}

static json_t *json_sampled_event(const struct profile *profile, size_t limit)
{
	int64_t counter = first_sampled_counter(profile);
	if (counter < 0)
		return json_null();
	AUTO(attribution_deinit) struct attribution attribution;
	attribution_init(&attribution, profile, counter);
	return json_event(&attribution, limit);
}

static int write_piece(const char *text, size_t size, void *out)
{
	fwrite_unlocked(text, 1, size, out);
	return 0;
}

/* On one line. ASCII only, so that no name can steer a terminal that this is printed to. */
static void write_value(FILE *out, const json_t *value)
{
	json_dump_callback(value, write_piece, out,
			   JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_DIGITS);
}

struct listing {
	FILE *out;
	size_t rows;
};

static void write_row(void *context, const json_t *row)
{
	struct listing *listing = context;
	fputs(listing->rows++ ? ",\n  " : "\n  ", listing->out);
	write_value(listing->out, row);
}

static void write_table(FILE *out, struct json_tables *tables, json_table *rows)
{
	struct listing listing = { out, 0 };
	fputc('[', out);
	rows(tables, (struct row_sink){ write_row, &listing });
	fputs(listing.rows ? "\n ]" : "]", out);
}

static void write_tables(FILE *out, struct json_tables *tables)
{
	bool has_focus = tables->profile->filter->functions;
	const struct {
		const char *key;
		json_table *rows;
	} members[] = {
		{ "processes", json_processes },
		{ "threads", json_threads },
		{ "functions", json_functions },
		{ "callers", has_focus ? json_callers : NULL },
		{ "callees", has_focus ? json_callees : NULL },
		{ "paths", json_paths },
		{ "kinds", json_kinds },
		{ "objects", json_objects },
		{ "waits", json_waits },
		{ "longest", tables->longest ? json_longest : NULL },
	};
	for (size_t i = 0; i < COUNT_OF(members); i++) {
		fprintf(out, ",\n \"%s\": ", members[i].key);
		if (members[i].rows)
			write_table(out, tables, members[i].rows);
		else
			fputs("null", out);
	}
}

void render_json(FILE *out, const struct profile *profile, const struct longest *longest,
		 size_t limit)
{
	const struct recording *recording = profile->recording;
	const struct chunk *chunk = &recording->first_chunk;
	const struct closing *closing = &recording->closing;
	AUTO(json_tables_deinit) struct json_tables tables;
	json_tables_init(&tables, profile, limit);
	tables.longest = longest;
	const struct {
		const char *key;
		json_t *value;
	} members[] = {
		{ "schema", json_integer(SCHEMA) },
		{ "engine", json_text(dictionary_text(profile->dictionary, chunk->engine)) },
		{ "complete", json_boolean(recording->complete) },
		{ "in_progress", json_boolean(recording->in_progress) },
		{ "title", json_words(profile->dictionary, chunk->title) },
		{ "exit_status",
		  closing->exited ? json_integer(closing->exit_status) : json_null() },
		{ "frequency_hz", json_integer(chunk->frequency_hz) },
		{ "from_s", json_seconds(profile->window.from_ns - recording->start_ns) },
		{ "duration_s", json_seconds(profile_duration_ns(profile)) },
		{ "lost_samples", json_count(ceil(profile->lost_samples)) },
		{ "lost_threads", json_count(recording->lost_threads) },
		{ "steal_s", json_seconds(recording->steal_ns) },
		{ "unchecked_s", json_seconds(profile->unchecked_ns) },
		{ "notes", json_notes(recording) },
		{ "conditions", json_conditions(recording) },
		{ "stacks", json_coverage(profile) },
		{ "counters", json_counters(&tables) },
		{ "metrics", json_metrics(&tables) },
		{ "event", json_sampled_event(profile, limit) },
	};
	fputc('{', out);
	for (size_t i = 0; i < COUNT_OF(members); i++) {
		fprintf(out, "%s\n \"%s\": ", i ? "," : "", members[i].key);
		write_value(out, members[i].value);
		json_decref(members[i].value);
	}
	write_tables(out, &tables);
	fputs("\n}\n", out);
}
