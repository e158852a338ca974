#include "render/reports/report.h"

#include <math.h>

#include "analysis/profile/coverage.h"
#include "base/containers.h"
#include "render/reports/conditions.h"
#include "render/reports/events.h"
#include "render/reports/requests.h"
#include "render/reports/tables.h"
#include "render/text/advice.h"
#include "render/text/caveats.h"
#include "render/text/stripped.h"

#define SCHEMA 1

static const struct choice {
	const char *name, *json_key;
	const struct report_table *table;
	/* What follows the table in text; or NULL. */
	void (*after)(const struct screen *screen, const struct report *report);
} choices[REPORT_KEY_COUNT] = {
	[REPORT_OVERVIEW] = { .table = &functions_table },
	[REPORT_BY_THREAD] = { "thread", "threads", &threads_table, print_thread_counts },
	[REPORT_BY_PROCESS] = { "process", "processes", &processes_table, print_process_counts },
	[REPORT_BY_FUNCTION] = { "function", "functions", &functions_table, NULL },
	[REPORT_BY_STACK] = { "stack", "paths", &paths_table, explain_lengths },
	[REPORT_BY_KIND] = { "kind", "kinds", &kinds_table, explain_lengths },
	[REPORT_BY_OBJECT] = { "object", "objects", &objects_table, explain_lengths },
	[REPORT_BY_COMMAND] = { "command", "commands", &commands_table, NULL },
	[REPORT_BY_TASK] = { "task", "tasks", &tasks_table, explain_tasks },
}, longest_choice = { .table = &longest_table, .after = explain_longest };

const char *report_key_name(enum report_key key)
{
	return choices[key].name;
}

static void print_overview(const struct screen *screen, const struct report *report)
{
	print_table(screen, report, &threads_table);
	print_count_totals(screen, report);
	print_event_sites(screen, report->profile, report->limit);
	print_brief_paths(screen, report);
	if (report->profile->filter->functions) {
		print_table(screen, report, &callers_table);
		print_table(screen, report, &callees_table);
	} else {
		print_table(screen, report, &functions_table);
	}
	print_script_findings(screen, report->profile, report->tasks);
}

static void print_text(const struct screen *screen, const struct report *report,
		       const struct choice *choice)
{
	const struct profile *profile = report->profile;
	print_headline(screen, profile, "");
	if (choice == &choices[REPORT_OVERVIEW] && print_requests_briefly(screen, profile))
		fputc('\n', screen->out);
	if (profile->threads || report->tasks) {
		AUTO_FREE char *states = describe_states(&profile->times);
		screen_paragraph(screen, INK_PLAIN, "%s %s: %s.",
				 filter_is_set(profile->filter) ? "The filter selects"
								: "Thread time is",
				 figure_time(times_total_ns(&profile->times)).text, states);
		print_cpu_holders(screen, profile, profile->threads, arrlenu(profile->threads));
		if (choice == &choices[REPORT_OVERVIEW])
			print_overview(screen, report);
		else
			print_table(screen, report, choice->table);
		if (choice->after)
			choice->after(screen, report);
	}
	print_stripped(screen, profile, report->file ?: "");
	print_caveats(screen, profile, true);
}

static void put_coverage(struct table *document, const struct profile *profile)
{
	struct coverage coverage = profile_coverage(profile);
	json_t *reasons = json_object();
	for (int end = 0; end < STACK_END_COUNT; end++)
		if (stack_is_truncated(end) && coverage.end_ns[end] > 0)
			json_object_set_new(reasons, truncation_key(end),
					    json_seconds(coverage.end_ns[end]));
	table_enter(document, "stacks");
	table_time(document, "whole_s", coverage.end_ns[STACK_WHOLE], 0);
	table_time(document, "truncated_s", coverage.truncated_ns, 0);
	table_time(document, "kernel_only_s", coverage.kernel_only_ns, 0);
	table_time(document, "unsampled_s", coverage.gap_ns[GAP_UNSAMPLED], 0);
	table_time(document, "lost_s", coverage.gap_ns[GAP_LOST], 0);
	table_json(document, "truncated_by_reason", reasons);
	table_leave(document);
}

static void put_recording(struct table *document, const struct profile *profile)
{
	const struct recording *recording = profile->recording;
	const struct chunk *chunk = &recording->first_chunk;
	const struct closing *closing = &recording->closing;
	table_name(document, "engine", dictionary_text(profile->dictionary, chunk->engine));
	table_flag(document, "complete", recording->complete);
	table_flag(document, "in_progress", recording->in_progress);
	table_json(document, "title", json_words(profile->dictionary, chunk->title));
	table_json(document, "exit_status",
		   closing->exited ? json_integer(closing->exit_status) : json_null());
	table_count(document, "frequency_hz", chunk->frequency_hz);
	table_time(document, "from_s", profile->window.from_ns - recording->start_ns, 0);
	table_time(document, "duration_s", profile_duration_ns(profile), 0);
	table_count(document, "lost_samples", ceil(profile->lost_samples));
	table_count(document, "lost_threads", recording->lost_threads);
	table_time(document, "steal_s", recording->steal_ns, 0);
	table_time(document, "unchecked_s", profile->unchecked_ns, 0);
	table_json(document, "notes", json_strings(profile->dictionary, recording->notes));
	put_conditions(document, recording);
}

static void print_json(FILE *out, const struct report *report)
{
	struct report whole = *report;
	whole.limit = SIZE_MAX;
	bool has_focus = report->profile->filter->functions;
	struct table document = table_document(out);
	table_count(&document, "schema", SCHEMA);
	put_recording(&document, report->profile);
	put_coverage(&document, report->profile);
	put_table(&document, "counters", &whole, &counters_table);
	put_table(&document, "metrics", &whole, &metrics_table);
	put_event(&document, report);
	for (int key = REPORT_OVERVIEW + 1; key < REPORT_KEY_COUNT; key++) {
		bool is_known = key != REPORT_BY_TASK || report->profile->recording->has_tasks;
		put_table(&document, choices[key].json_key, report,
			  is_known ? choices[key].table : NULL);
	}
	put_table(&document, "callers", report, has_focus ? &callers_table : NULL);
	put_table(&document, "callees", report, has_focus ? &callees_table : NULL);
	put_table(&document, "waits", report, &waits_table);
	put_table(&document, "longest", &whole, report->longest ? &longest_table : NULL);
	table_end(&document);
}

void render_report(const struct screen *screen, struct report report)
{
	AUTO(report_names_deinit) struct report_names names = { 0 };
	report.names = &names;
	const struct choice *choice = report.longest ? &longest_choice : &choices[report.key];
	if (report.longest && report.format != AS_JSON)
		report.limit = SIZE_MAX;
	if (report.format == AS_JSON)
		print_json(screen->out, &report);
	else if (report.event)
		print_event(screen, &report);
	else if (report.format == AS_CSV)
		print_table(screen, &report, choice->table);
	else
		print_text(screen, &report, choice);
}
