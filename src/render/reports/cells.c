#include "analysis/profile/processes.h"
#include "base/containers.h"
#include "render/reports/tables.h"

void print_table(const struct screen *screen, const struct report *report,
		 const struct report_table *table)
{
	struct table rows = table_begin(report->format, screen, &table->layout, report->limit);
	table->fill(&rows, report);
	table_end(&rows);
}

void put_table(struct table *outer, const char *key, const struct report *report,
	       const struct report_table *table)
{
	if (!table) {
		table_json(outer, key, json_null());
		return;
	}
	struct table rows = table_within(outer, key, report->limit);
	table->fill(&rows, report);
	table_end(&rows);
}

void report_names_deinit(struct report_names *names)
{
	array_each(name, names->of_functions)
		json_decref(*name);
	arrfree(names->of_functions);
}

void put_string(struct table *table, const char *key, const struct dictionary *dictionary,
		string_id id)
{
	table_name(table, key, id ? dictionary_text(dictionary, id) : NULL);
}

void put_time(struct table *table, const char *key, const struct times *times, double whole_ns)
{
	table_share(table, "share", times_total_ns(times), whole_ns);
	table_time(table, key, times_total_ns(times), times->estimated_ns);
	table_flag(table, "estimated", times->estimated_ns > 0);
}

void put_activity(struct table *table, enum thread_state state, enum wait_kind kind,
		  bool with_state)
{
	if (with_state)
		table_name(table, "state", thread_state_name(state));
	table_name(table, "kind", kind ? wait_kind_name(kind) : NULL);
	table_text(table, "activity", state_ink(state), "%s",
		   activity_name(&(struct situation){ .state = state, .kind = kind }));
}

void put_thread(struct table *table, const char *key, const struct profile *profile, thread_id id)
{
	table_id(table, "pid", thread_process(profile, id)->pid);
	table_id(table, "tid", profile->dictionary->threads[id].tid);
	table_name(table, key, thread_name(profile, id));
}

void put_host(struct table *table, const struct profile *profile, const struct process *process)
{
	if (process->member)
		put_string(table, "host", profile->dictionary, process->host);
	table_text(table, "host", INK_FAINT, "%s", process_host(profile, process));
}

void add_host_column(struct table *table, const struct profile *profile)
{
	if (table->format == AS_CSV && profile->recording->first_chunk.member)
		table_add_column(table, (struct column){ .key = "host" });
}

void put_line(struct table *table, const struct profile *profile, const struct row *row)
{
	const struct dictionary *dictionary = profile->dictionary;
	frame_id id = row->site.frame;
	if (table_is_for_people(table)) {
		AUTO_FREE char *name = site_label(profile, row);
		AUTO_FREE char *location = frame_location(
			dictionary, profile->sites.owners[id] == OWNER_LOADER ? 0 : id);
		table_name(table, "function", name);
		table_text(table, "location", INK_FAINT, "%s", location);
		return;
	}
	function_id function = id ? frame_function(&dictionary->frames[id]) : row->gap;
	AUTO_FREE char *name = function ? function_name(dictionary, function) : NULL;
	table_name(table, "function", name);
	put_string(table, "file", dictionary, dictionary->frames[id].file);
	table_id(table, "line", dictionary->frames[id].line);
}

static json_t *name_of(const struct report *report, function_id function)
{
	json_t ***names = &report->names->of_functions;
	while (arrlenu(*names) <= function)
		arrput(*names, NULL);
	if (!(*names)[function]) {
		AUTO_FREE char *name = function_name(report->profile->dictionary, function);
		(*names)[function] = json_text(name);
	}
	return (*names)[function];
}

void put_functions(struct table *table, const struct report *report, function_id *functions)
{
	json_t *stack = json_array();
	array_each(function, functions)
		json_array_append(stack, name_of(report, *function));
	table_list(table, "stack", stack, ";");
	arrfree(functions);
}

void put_site(struct table *table, const struct report *report, const struct row *row)
{
	put_line(table, report->profile, row);
	if (!table_is_for_people(table))
		put_functions(table, report, call_tree_list(&report->profile->tree, row->call));
}

void put_waker(struct table *table, const struct report *report, const struct waker *waker)
{
	const struct profile *profile = report->profile;
	const struct call_tree *tree = &profile->tree;
	table_name(table, "type", waker_type_name(waker->type));
	table_id(table, "pid",
		 waker->thread ? thread_process(profile, waker->thread)->pid : waker->pid);
	table_id(table, "tid", profile->dictionary->threads[waker->thread].tid);
	put_string(table, "thread", profile->dictionary, waker_name(profile->dictionary, waker));
	put_functions(table, report, call_tree_list(tree, tree->of_stacks[waker->stack]));
}

void put_waker_group(struct table *table, const struct report *report, const struct waker *waker)
{
	if (!waker->type || table_is_for_people(table)) {
		table_json(table, "waker", json_null());
		return;
	}
	table_enter(table, "waker");
	put_waker(table, report, waker);
	table_leave(table);
}

void put_wait_count(struct table *table, const struct row *row)
{
	table_figure(table, "count", INK_PLAIN, row->waits, figure_waits(row));
	table_json(table, "count", row->waits > 0 ? json_count(MAX(row->waits, 1)) : json_null());
}

void put_lengths(struct table *table, const struct profile *profile, const struct row *row)
{
	struct lengths lengths = row_lengths(profile, row);
	if (lengths_are_measured(profile) || !table_is_for_people(table)) {
		table_length(table, "median_s", lengths.median);
		table_length(table, "p99_s", lengths.p99);
	}
	table_length(table, "longest_s", lengths.longest);
	table_json(table, "partial_count",
		   lengths.longest.ns > 0 ? json_count(lengths.partial_waits) : json_null());
}
