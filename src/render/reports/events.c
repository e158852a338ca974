#include "render/reports/events.h"

#include "analysis/profile/functions.h"
#include "base/containers.h"
#include "base/text.h"
#include "render/reports/counters.h"
#include "render/reports/tables.h"

static struct figure figure_part(const struct attribution *attribution, double events)
{
	return events > 0 ? figure_amount(attribution->events.recording, attribution->counter,
					  (struct amount){ events, AMOUNT_ESTIMATED })
			  : figure_of("-");
}

static const char *event_name(const struct attribution *attribution)
{
	return counter_name(attribution->events.recording, attribution->counter);
}

/* "12,345 page-faults, 3% of them with no stack". */
static char *describe_total(const struct attribution *attribution)
{
	struct figure total = figure_amount(attribution->events.recording, attribution->counter,
					    attribution->total);
	if (attribution->stackless <= 0)
		return xasprintf("%s %s", total.text, event_name(attribution));
	double whole = MAX(attribution->total.value, attribution->stackless);
	return xasprintf("%s %s, %s of them with no stack", total.text, event_name(attribution),
			 figure_percent(attribution->stackless, whole).text);
}

static void put_part(struct table *table, const char *key, const struct attribution *event,
		     double events)
{
	table_count(table, key, events);
	table_figure(table, key, INK_PLAIN, events, figure_part(event, events));
}

/* `key` and estimated; for people, share. */
static void put_events(struct table *table, const char *key, const struct attribution *event,
		       const struct times *times)
{
	table_share(table, "share", times_events(times), times_events(&event->events.times));
	put_part(table, key, event, times_events(times));
	table_flag(table, "estimated", true);
}

void print_event_sites(const struct screen *screen, const struct profile *profile, size_t limit)
{
	static const struct layout layout = {
		.columns = { NUMBER_COLUMN("share", NULL), NUMBER_COLUMN("events", NULL),
			     NAME_COLUMN("function", NULL), DETAIL_COLUMN("location", NULL) },
		.notes_under = "function",
		.footnotes_beside = true,
	};
	int64_t counter = first_sampled_counter(profile);
	if (counter < 0)
		return;
	AUTO(attribution_deinit) struct attribution event;
	attribution_init(&event, profile, counter);
	AUTO_ARRAY struct row *rows = profile_rows(&event.events, BY_SITE);
	if (!rows)
		return;
	AUTO_FREE char *total = describe_total(&event);
	fputc('\n', screen->out);
	screen_paragraph(screen, INK_BOLD, "%s %s:",
			 profile->filter->functions ? "What the filter selects of"
						    : "Functions behind the",
			 total);
	struct table table = table_begin(AS_TEXT, screen, &layout, limit);
	for (size_t i = 0; i < arrlenu(rows) && table_row(&table); i++) {
		AUTO_FREE char *anchor = describe_unsaid_anchor(profile->dictionary, rows[i].site);
		put_events(&table, "events", &event, &rows[i].times);
		put_line(&table, profile, &rows[i]);
		table_footnote(&table, anchor);
	}
	table_end(&table);
}

/* For these tables, the report's profile is that of its event. */

static void fill_functions(struct table *table, const struct report *report)
{
	AUTO_ARRAY struct function_row *rows = list_functions(table, report->profile);
	for (size_t i = 0; i < arrlenu(rows) && table_row(table); i++) {
		AUTO_FREE char *name = function_name(report->profile->dictionary, rows[i].function);
		table_name(table, "name", name);
		put_part(table, "self", report->event, rows[i].self_ns);
		put_events(table, "total", report->event, &rows[i].times);
	}
}

static const struct report_table event_functions = {
	fill_functions,
	.layout.title = "Functions",
	.layout.columns = { NUMBER_COLUMN("share", "SHARE"), NUMBER_COLUMN("total", "TOTAL"),
			    NUMBER_COLUMN("self", "SELF"), NAME_COLUMN("name", "FUNCTION") },
	.layout.csv = "name,self,total,estimated",
};

static void fill_paths(struct table *table, const struct report *report)
{
	AUTO_ARRAY struct row *rows = profile_rows(report->profile, BY_PATH);
	array_each(row, rows) {
		if (!table_row(table))
			continue;
		put_events(table, "events", report->event, &row->times);
		table_count(table, "threads", row->threads);
		put_site(table, report, row);
		if (!table_is_for_people(table))
			continue;
		AUTO_FREE char *path = describe_path(&table->screen, report->profile, row->site);
		table_footnote(table, path);
	}
}

static const struct report_table event_paths = {
	fill_paths,
	.layout.title = "Call paths",
	.layout.columns = { NUMBER_COLUMN("share", "SHARE"), NUMBER_COLUMN("events", "EVENTS"),
			    NAME_COLUMN("function", "FUNCTION"), DETAIL_COLUMN("location", "") },
	.layout.notes_under = "function",
	.layout.csv = "events,estimated,threads,function,file,line,stack",
};

static struct report report_on(const struct report *report, const struct attribution *event)
{
	struct report events = *report;
	events.profile = &event->events;
	events.event = event;
	return events;
}

void print_event(const struct screen *screen, const struct report *report)
{
	const struct attribution *event = report->event;
	struct report events = report_on(report, event);
	if (report->format == AS_CSV) {
		print_table(screen, &events,
			    report->key == REPORT_BY_STACK ? &event_paths : &event_functions);
		return;
	}
	AUTO_FREE char *total = describe_total(event);
	print_headline(screen, report->profile, "");
	screen_paragraph(screen, INK_PLAIN, "In all, %s.", total);
	if (report->profile->filter->functions)
		screen_paragraph(
			screen, INK_PLAIN, "Of those with a stack, the filter selects %s.",
			event->events.shares
				? figure_part(event, times_events(&event->events.times)).text
				: "none");
	if (report->key != REPORT_BY_FUNCTION)
		print_table(screen, &events, &event_paths);
	if (report->key != REPORT_BY_STACK)
		print_table(screen, &events, &event_functions);
	print_notes_on(screen, profile_counts(report->profile), event->counter);
}

void put_event(struct table *document, const struct report *report)
{
	int64_t counter = first_sampled_counter(report->profile);
	if (counter < 0) {
		table_json(document, "event", json_null());
		return;
	}
	AUTO(attribution_deinit) struct attribution event;
	attribution_init(&event, report->profile, counter);
	struct report events = report_on(report, &event);
	AUTO_FREE char *name = text_printable(event_name(&event));
	table_enter(document, "event");
	table_name(document, "name", name);
	put_amount(document, "total", report->profile->recording, counter, event.total);
	put_marks(document, "marks", event.total);
	table_json(document, "no_stack",
		   amount_is_known(event.total) ? json_count(event.stackless) : json_null());
	table_count(document, "selected", times_events(&event.events.times));
	put_table(document, "functions", &events, &event_functions);
	put_table(document, "paths", &events, &event_paths);
	table_leave(document);
}
