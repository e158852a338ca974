#include "render/json_tables.h"

#include <math.h>

#include "analysis/profile/functions.h"
#include "analysis/profile/processes.h"
#include "analysis/profile/waits.h"
#include "base/containers.h"
#include "base/text.h"
#include "render/figures.h"
#include "render/json_counters.h"

void json_tables_init(struct json_tables *tables, const struct profile *profile, size_t limit)
{
	*tables = (struct json_tables){
		.profile = profile,
		.limit = limit,
		.metrics = find_metrics(profile->recording),
		.names = xcalloc(function_count(profile->dictionary), sizeof *tables->names),
	};
}

void json_tables_deinit(struct json_tables *tables)
{
	for (size_t id = 0; id < function_count(tables->profile->dictionary); id++)
		json_decref(tables->names[id]);
	free(tables->names);
	arrfree(tables->metrics);
	map_each(stack, tables->stacks)
		json_decref(stack->value);
	hmfree(tables->stacks);
}

json_t *json_seconds(double ns)
{
	return json_real(round(ns) / 1e9);
}

json_t *json_count(double count)
{
	return json_integer(llround(MIN(count, 0x1p62)));
}

json_t *json_text(const char *untrusted)
{
	json_t *text = json_string(untrusted);
	if (text)
		return text;
	AUTO_FREE char *printable = text_printable(untrusted);
	return json_string(printable);
}

json_t *json_words(const struct dictionary *dictionary, words_id words)
{
	AUTO_ARRAY const char **list = dictionary_list_words(dictionary, words);
	json_t *array = json_array();
	array_each(word, list)
		json_array_append_new(array, json_text(*word));
	return array;
}

static json_t *text_or_null(const struct json_tables *tables, string_id id)
{
	return id ? json_text(dictionary_text(tables->profile->dictionary, id)) : json_null();
}

static json_t *id_or_null(uint32_t id)
{
	return id ? json_integer(id) : json_null();
}

static json_t *name_of(struct json_tables *tables, function_id function)
{
	if (!function)
		return json_null();
	if (!tables->names[function]) {
		AUTO_FREE char *name = function_name(tables->profile->dictionary, function);
		tables->names[function] = json_text(name);
	}
	return json_incref(tables->names[function]);
}

static json_t *stack_of(struct json_tables *tables, call_id call)
{
	json_t *stack = hmget(tables->stacks, call);
	if (!stack) {
		stack = json_array();
		AUTO_ARRAY function_id *functions = call_tree_list(&tables->profile->tree, call);
		array_each(function, functions)
			json_array_append_new(stack, name_of(tables, *function));
		hmput(tables->stacks, call, stack);
	}
	return json_incref(stack);
}

static void set(json_t *object, const char *key, json_t *value)
{
	json_object_set_new_nocheck(object, key, value);
}

static void set_times(json_t *row, const char *total_key, const struct times *times)
{
	set(row, total_key, json_seconds(times_total_ns(times)));
	set(row, "running_s", json_seconds(times->state_ns[STATE_RUNNING]));
	set(row, "runnable_s", json_seconds(times->state_ns[STATE_RUNNABLE]));
	set(row, "blocked_s", json_seconds(times->state_ns[STATE_BLOCKED]));
	set(row, "estimated", json_boolean(times->estimated_ns > 0));
}

/* Only where there is more than one recording, so that the CSV of a plain one keeps its columns. */
static void set_host(const struct json_tables *tables, json_t *row, const struct process *process)
{
	if (process->member)
		set(row, "host", text_or_null(tables, process->host));
}

static void set_thread(const struct json_tables *tables, json_t *row, const char *key, thread_id id)
{
	set(row, "pid", id_or_null(thread_process(tables->profile, id)->pid));
	set(row, "tid", id_or_null(tables->profile->dictionary->threads[id].tid));
	set(row, key, json_text(thread_name(tables->profile, id)));
	set_host(tables, row, thread_process(tables->profile, id));
}

void json_threads(struct json_tables *tables, struct row_sink sink)
{
	const struct thread_profile *threads = tables->profile->threads;
	for (size_t i = 0; i < MIN(arrlenu(threads), tables->limit); i++) {
		json_auto_t *row = json_object();
		set_thread(tables, row, "name", threads[i].id);
		set(row, "ns_pid",
		    id_or_null(thread_process(tables->profile, threads[i].id)->ns_pid));
		set(row, "ns_tid",
		    id_or_null(tables->profile->dictionary->threads[threads[i].id].ns_tid));
		set_times(row, "wall_s", &threads[i].times);
		set(row, "switches", json_count(threads[i].switches));
		set(row, "preemptions", json_count(threads[i].preemptions));
		json_set_counts(tables, row, (struct count_scope){ .thread = threads[i].id });
		sink.take(sink.context, row);
	}
}

void json_processes(struct json_tables *tables, struct row_sink sink)
{
	const struct dictionary *dictionary = tables->profile->dictionary;
	uint64_t start_ns = tables->profile->recording->start_ns;
	AUTO_ARRAY struct process_row *rows = profile_processes(tables->profile);
	for (size_t i = 0; i < MIN(arrlenu(rows), tables->limit); i++) {
		const struct process *process = &dictionary->processes[rows[i].id];
		json_auto_t *row = json_object();
		set(row, "pid", id_or_null(process->pid));
		set_host(tables, row, process);
		set(row, "ns_pid", id_or_null(process->ns_pid));
		set(row, "ppid", process->pid ? json_integer(process->ppid) : json_null());
		set(row, "executable", text_or_null(tables, process->executable));
		set(row, "argv", json_words(dictionary, process->argv));
		set(row, "start_s", json_seconds(rows[i].first_ns - start_ns));
		set(row, "end_s", json_seconds(rows[i].last_ns - start_ns));
		set(row, "threads", json_integer(rows[i].threads));
		set_times(row, "wall_s", &rows[i].times);
		json_set_counts(tables, row, (struct count_scope){ .process = rows[i].id });
		sink.take(sink.context, row);
	}
}

/* Frees the rows. */
static void function_table(struct json_tables *tables, struct row_sink sink,
			   struct function_row *rows, bool is_flat)
{
	for (size_t i = 0; i < MIN(arrlenu(rows), tables->limit); i++) {
		json_auto_t *row = json_object();
		set(row, "name", name_of(tables, rows[i].function));
		if (is_flat)
			set(row, "self_s", json_seconds(rows[i].self_ns));
		set_times(row, "total_s", &rows[i].times);
		sink.take(sink.context, row);
	}
	arrfree(rows);
}

void json_functions(struct json_tables *tables, struct row_sink sink)
{
	function_table(tables, sink, profile_functions(tables->profile), true);
}

void json_callers(struct json_tables *tables, struct row_sink sink)
{
	function_table(tables, sink, profile_callers(tables->profile), false);
}

void json_callees(struct json_tables *tables, struct row_sink sink)
{
	function_table(tables, sink, profile_callees(tables->profile), false);
}

static void set_line(struct json_tables *tables, json_t *object, const struct row *row)
{
	const struct frame *frame = &tables->profile->dictionary->frames[row->site.frame];
	set(object, "function",
	    name_of(tables, row->site.frame ? frame_function(frame) : row->gap));
	set(object, "file", text_or_null(tables, frame->file));
	set(object, "line", id_or_null(frame->line));
}

void json_set_site(struct json_tables *tables, json_t *object, const struct row *row)
{
	set_line(tables, object, row);
	set(object, "stack", stack_of(tables, row->call));
}

static json_t *kind_or_null(enum wait_kind kind)
{
	return kind ? json_string(wait_kind_name(kind)) : json_null();
}

static void set_sum(json_t *object, const struct row *row)
{
	set(object, "seconds", json_seconds(times_total_ns(&row->times)));
	set(object, "count", row->waits > 0 ? json_count(MAX(row->waits, 1)) : json_null());
	set(object, "estimated", json_boolean(row->times.estimated_ns > 0));
}

static json_t *length_or_null(struct length length)
{
	return length.ns > 0 ? json_seconds(length.ns) : json_null();
}

static void set_lengths(const struct json_tables *tables, json_t *object, const struct row *row)
{
	struct lengths lengths = row_lengths(tables->profile, row);
	set(object, "median_s", length_or_null(lengths.median));
	set(object, "p99_s", length_or_null(lengths.p99));
	set(object, "longest_s", length_or_null(lengths.longest));
	set(object, "partial_count",
	    lengths.longest.ns > 0 ? json_count(lengths.partial_waits) : json_null());
}

json_t *json_waker(struct json_tables *tables, const struct waker *waker)
{
	const struct profile *profile = tables->profile;
	if (!waker->type)
		return json_null();
	json_t *object = json_object();
	set(object, "type", json_string(waker_type_name(waker->type)));
	set(object, "pid",
	    id_or_null(waker->thread ? thread_process(profile, waker->thread)->pid : waker->pid));
	set(object, "tid", id_or_null(profile->dictionary->threads[waker->thread].tid));
	set(object, "thread", text_or_null(tables, waker_name(profile->dictionary, waker)));
	set(object, "stack", stack_of(tables, profile->tree.of_stacks[waker->stack]));
	return object;
}

static json_t *wakers_of(struct json_tables *tables, const struct row *row)
{
	AUTO_ARRAY struct waker_row *wakers = row_wakers(tables->profile, row, WAKERS_BY_STACK);
	json_t *table = wakers ? json_array() : json_null();
	for (size_t i = 0; i < MIN(arrlenu(wakers), tables->limit); i++) {
		json_t *object = json_waker(tables, &wakers[i].waker);
		set(object, "seconds", json_seconds(wakers[i].ns));
		set(object, "estimated", json_boolean(wakers[i].estimated_ns > 0));
		json_array_append_new(table, object);
	}
	return table;
}

static void set_busiest_line(struct json_tables *tables, json_t *object, const struct row *row)
{
	AUTO_ARRAY struct row *sites = split_row(tables->profile, row, BY_SITE);
	set_line(tables, object, &sites[0]);
}

static void set_row(struct json_tables *tables, json_t *object, const struct row *row,
		    unsigned facets)
{
	const struct situation *situation = &row->situation;
	if (!(facets & BY_OBJECT))
		set(object, "state", json_string(thread_state_name(situation->state)));
	set(object, "kind", kind_or_null(situation->kind));
	if (facets & BY_OBJECT)
		set(object, "object", text_or_null(tables, situation->object));
	if (facets & BY_THREAD)
		set_thread(tables, object, "thread", situation->thread);
	else
		set(object, "threads", json_integer(row->threads));
	set_sum(object, row);
	if (facets & (BY_SITE | BY_PATH))
		json_set_site(tables, object, row);
	else if (facets & BY_OBJECT)
		set_busiest_line(tables, object, row);
	/* `waits` has the wakers of blocked time, and no other table would add to them. */
	if (facets & BY_THREAD)
		set(object, "wakers", wakers_of(tables, row));
	else if (!(facets & BY_OBJECT))
		set(object, "cpu_holders",
		    situation->state == STATE_RUNNABLE ? wakers_of(tables, row) : json_null());
	if (facets & BY_OBJECT)
		set(object, "operation", text_or_null(tables, situation->operation));
	set_lengths(tables, object, row);
}

/* A table by object is one of blocked time. */
static void row_table(struct json_tables *tables, struct row_sink sink, unsigned facets)
{
	AUTO_ROWS struct row *rows = profile_rows(tables->profile, facets | WITH_SHARES);
	size_t count = 0;
	array_each(row, rows) {
		if ((facets & BY_OBJECT) && row->situation.state != STATE_BLOCKED)
			continue;
		if (count++ == tables->limit)
			break;
		json_auto_t *object = json_object();
		set_row(tables, object, row, facets);
		sink.take(sink.context, object);
	}
}

void json_longest(struct json_tables *tables, struct row_sink sink)
{
	const struct profile *profile = tables->profile;
	array_each(wait, tables->longest->waits) {
		const struct sample *sample = &wait->sample;
		struct row row = share_row(profile, wait->share);
		uint64_t realtime_ns = recording_realtime_ns(profile->recording, sample->start_ns);
		json_auto_t *object = json_object();
		set(object, "seconds", json_seconds(sample->duration_ns));
		set(object, "estimated", json_boolean(!lengths_are_measured(profile)));
		set(object, "partial", json_boolean(sample_is_partial(sample)));
		set(object, "start_s",
		    json_seconds((int64_t)(sample->start_ns - profile->recording->start_ns)));
		set(object, "time", json_string(figure_timestamp(realtime_ns).text));
		set_thread(tables, object, "thread", sample->thread);
		set(object, "state", json_string(thread_state_name(sample->state)));
		set(object, "kind", kind_or_null(row.situation.kind));
		set(object, "object", text_or_null(tables, row.situation.object));
		set(object, "operation", text_or_null(tables, row.situation.operation));
		json_set_site(tables, object, &row);
		set(object, "waker", json_waker(tables, &sample->waker));
		sink.take(sink.context, object);
	}
}

void json_paths(struct json_tables *tables, struct row_sink sink)
{
	row_table(tables, sink, BY_KIND | BY_PATH);
}

void json_waits(struct json_tables *tables, struct row_sink sink)
{
	row_table(tables, sink,
		  BY_THREAD | BY_KIND | BY_OBJECT | BY_OPERATION | BY_SITE | BY_USER_STACK);
}

void json_kinds(struct json_tables *tables, struct row_sink sink)
{
	row_table(tables, sink, BY_KIND);
}

void json_objects(struct json_tables *tables, struct row_sink sink)
{
	row_table(tables, sink, BY_KIND | BY_OBJECT | BY_OPERATION);
}
