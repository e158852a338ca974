#include "render/reports/counters.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "analysis/profile/counters.h"
#include "base/containers.h"
#include "base/text.h"
#include "render/reports/tables.h"

#define ID_AND_NAME_COLUMNS 26
#define WIDEST_FIGURE 9
#define WIDEST_TITLE 48
#define MOST_ABREAST 8

static const struct {
	enum amount_mark mark;
	const char *name;
} marks[] = {
	{ AMOUNT_SCALED, "scaled" },
	{ AMOUNT_SHORT, "short" },
	{ AMOUNT_ESTIMATED, "estimated" },
};

/* The counters that one thing is said of. */
struct note_group {
	const char *label, *reason;
	char *names;
};

static void say_of(struct note_group **groups, const char *name, const char *label,
		   const char *reason)
{
	array_each(group, *groups) {
		if (strcmp(group->label, label) == 0 && strcmp(group->reason, reason) == 0) {
			phrase_add(&group->names, ", %s", name);
			return;
		}
	}
	arrput(*groups, ((struct note_group){ label, reason, xstrdup(name) }));
}

static void judge_counter(const struct counts *counts, counter_id id, struct amount amount,
			  struct note_group **groups)
{
	const char *name = counter_name(counts->recording, id);
	enum count_domain domain = counts->recording->counters[id].domain;
	if (!amount_is_known(amount)) {
		say_of(groups, name, "Unavailable", counts_reason(counts, id, amount));
		return;
	}
	if (amount.marks & AMOUNT_SCALED)
		say_of(groups, name, "Scaled", "multiplexing left part of the time uncounted");
	if (amount.marks & AMOUNT_SHORT)
		say_of(groups, name, "Too low", "threads ran uncounted for part of the time");
	if (amount.marks & AMOUNT_ESTIMATED)
		say_of(groups, name, "Estimated",
		       "the range cuts counts, which are shared out by time");
	if (domain != DOMAIN_ALL)
		say_of(groups, name, domain == DOMAIN_USER ? "User mode only" : "Kernel mode only",
		       "");
}

/* Frees the groups. */
static char **word_notes(struct note_group *groups)
{
	char **notes = NULL;
	array_each(group, groups) {
		AUTO_FREE char *names = group->names;
		char *note = *group->reason
				     ? xasprintf("%s: %s; %s.", group->label, names, group->reason)
				     : xasprintf("%s: %s.", group->label, names);
		for (char *at = note; (at = strchr(at, '\n'));)
			*at = ' ';
		arrput(notes, note);
	}
	arrfree(groups);
	return notes;
}

char **list_counter_notes(const struct counts *counts, struct count_scope scope)
{
	struct note_group *groups = NULL;
	for (counter_id id = 0; id < counts->counters; id++)
		judge_counter(counts, id, counts_get(counts, scope, id), &groups);
	return word_notes(groups);
}

/* Frees the notes. */
static void print_notes(const struct screen *screen, char **notes)
{
	array_each(note, notes) {
		screen_paragraph(screen, INK_YELLOW, "%s", *note);
		free(*note);
	}
	arrfree(notes);
}

void print_notes_on(const struct screen *screen, const struct counts *counts, counter_id counter)
{
	struct note_group *groups = NULL;
	judge_counter(counts, counter, counts_get_whole(counts, SCOPE_ALL, counter), &groups);
	if (groups)
		fputc('\n', screen->out);
	print_notes(screen, word_notes(groups));
}

static void print_counter_notes(const struct screen *screen, const struct counts *counts)
{
	print_notes(screen, list_counter_notes(counts, SCOPE_ALL));
}

struct figure figure_amount(const struct recording *recording, counter_id counter,
			    struct amount amount)
{
	if (!amount_is_known(amount))
		return figure_of("?");
	bool is_clock = fnmatch("@(task|cpu)-clock?(:*)", counter_name(recording, counter),
				FNM_EXTMATCH | FNM_CASEFOLD) == 0;
	double size = fabs(amount.value);
	return figure_of("%s%s%s%s", amount.marks & AMOUNT_SHORT ? ">=" : "",
			 amount.marks & (AMOUNT_SCALED | AMOUNT_ESTIMATED) ? "~" : "",
			 amount.value <= -0.5 ? "-" : "",
			 (is_clock ? figure_time(size) : figure_events(size)).text);
}

static struct figure figure_metric(const struct metric *metric, struct metric_value value)
{
	const char *mark = value.is_estimated ? "~" : "";
	if (value.reason)
		return figure_of("?");
	return metric->form == METRIC_RATIO ? figure_of("%s%.2f", mark, value.value)
					    : figure_of("%s%.2f%%", mark, 100 * value.value);
}

void put_amount(struct table *table, const char *key, const struct recording *recording,
		counter_id counter, struct amount amount)
{
	table_figure(table, key, INK_PLAIN, amount.value,
		     figure_amount(recording, counter, amount));
	table_json(table, key,
		   amount_is_known(amount) ? json_count(MAX(amount.value, -0x1p62)) : json_null());
}

void put_marks(struct table *table, const char *key, struct amount amount)
{
	json_t *list = json_array();
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (amount.marks & marks[i].mark)
			json_array_append_new(list, json_string(marks[i].name));
	table_list(table, key, list, " ");
}

static void put_metric(struct table *table, const char *key, const struct metric *metric,
		       struct metric_value value)
{
	table_figure(table, key, INK_PLAIN, value.value, figure_metric(metric, value));
	table_json(table, key, value.reason ? json_null() : json_real(value.value));
}

/* What a counter is called in keys and columns. The caller frees it. */
static char *counter_key(const struct recording *recording, counter_id counter)
{
	return text_printable(counter_name(recording, counter));
}

void put_counts(struct table *table, const struct profile *profile, struct count_scope scope)
{
	const struct counts *counts = profile_counts(profile);
	for (int is_marks = 0; is_marks <= 1; is_marks++) {
		table_enter(table, is_marks ? "counter_marks" : "counters");
		for (counter_id id = 0; id < counts->counters; id++) {
			AUTO_FREE char *key = counter_key(counts->recording, id);
			struct amount amount = counts_get(counts, scope, id);
			if (!is_marks)
				put_amount(table, key, counts->recording, id, amount);
			else if (amount.marks & ~AMOUNT_WITHHELD)
				put_marks(table, key, amount);
		}
		table_leave(table);
	}
	AUTO_ARRAY struct metric *metrics = find_metrics(profile->recording);
	table_enter(table, "metrics");
	array_each(metric, metrics)
		put_metric(table, metric->key, metric, metric_evaluate(metric, counts, scope));
	table_leave(table);
}

/* A counter or a metric: its key in put_counts(), its name for people, and its total. */
struct measure {
	char *key;
	const char *name;
	struct figure total, rate;
};

struct measures {
	struct metric *metrics;
	struct measure *list;
};

static void measures_deinit(struct measures *measures)
{
	array_each(measure, measures->list)
		free(measure->key);
	arrfree(measures->list);
	arrfree(measures->metrics);
}

/* Unless `with_unknown`, only those that have values to show. */
static struct measures list_measures(const struct profile *profile, bool with_unknown)
{
	const struct counts *counts = profile_counts(profile);
	const struct recording *recording = profile->recording;
	if (counts->is_unsplit && !with_unknown)
		return (struct measures){ 0 };
	struct measures measures = { .metrics = find_metrics(recording) };
	for (counter_id id = 0; id < counts->counters; id++) {
		if (recording->counters[id].unavailable && !with_unknown)
			continue;
		AUTO_FREE char *key = counter_key(recording, id);
		struct amount total = counts_get(counts, SCOPE_ALL, id), rate = total;
		rate.value *= 1e9 / MAX(profile_duration_ns(profile), 1);
		struct measure measure = { xasprintf("counters.%s", key),
					   counter_name(recording, id),
					   figure_amount(recording, id, total),
					   figure_amount(recording, id, rate) };
		arrput(measures.list, measure);
	}
	array_each(metric, measures.metrics) {
		struct metric_value value = metric_evaluate(metric, counts, SCOPE_ALL);
		struct measure measure = { xasprintf("metrics.%s", metric->key), metric->label,
					   .total = figure_metric(metric, value) };
		arrput(measures.list, measure);
	}
	return measures;
}

void add_count_columns(struct table *table, const struct profile *profile)
{
	if (table->format != AS_CSV)
		return;
	AUTO(measures_deinit) struct measures measures = list_measures(profile, true);
	array_each(measure, measures.list)
		table_add_column(table, (struct column){ .key = measure->key });
	for (counter_id id = 0; id < profile_counts(profile)->counters; id++) {
		AUTO_FREE char *name = counter_key(profile->recording, id);
		AUTO_FREE char *key = xasprintf("counter_marks.%s", name);
		table_add_column(table, (struct column){ .key = key });
	}
}

static void fill_counters(struct table *table, const struct report *report)
{
	const struct counts *counts = profile_counts(report->profile);
	for (counter_id id = 0; id < counts->counters && table_row(table); id++) {
		const struct counter *counter = &counts->recording->counters[id];
		struct amount total = counts_get(counts, SCOPE_ALL, id);
		AUTO_FREE char *name = counter_key(counts->recording, id);
		table_name(table, "name", name);
		put_amount(table, "total", counts->recording, id, total);
		table_name(table, "reason", counts_reason(counts, id, total));
		table_name(table, "domain", count_domain_name(counter->domain));
		table_flag(table, "preset", counter->flags & COUNTER_PRESET);
		table_flag(table, "derived", counter->flags & COUNTER_DERIVED);
		table_flag(table, "sampled", counter->flags & COUNTER_SAMPLED);
		for (size_t i = 0; i < COUNT_OF(marks); i++)
			table_flag(table, marks[i].name, total.marks & marks[i].mark);
	}
}

static void fill_metrics(struct table *table, const struct report *report)
{
	const struct recording *recording = report->profile->recording;
	AUTO_ARRAY struct metric *metrics = find_metrics(recording);
	array_each(metric, metrics) {
		struct metric_value value =
			metric_evaluate(metric, profile_counts(report->profile), SCOPE_ALL);
		AUTO_FREE char *part = counter_key(recording, metric->part);
		AUTO_FREE char *whole = counter_key(recording, metric->whole);
		table_row(table);
		table_name(table, "name", metric->key);
		put_metric(table, "value", metric, value);
		table_name(table, "reason", value.reason);
		table_name(table, "domain", count_domain_name(metric->domain));
		table_flag(table, "estimated", value.is_estimated);
		table_json(table, "inputs", json_pack("[ss]", part, whole));
	}
}

const struct report_table counters_table = { .fill = fill_counters };
const struct report_table metrics_table = { .fill = fill_metrics };

void print_counts_briefly(const struct screen *screen, const struct profile *profile)
{
	if (!profile_counts(profile)->counters)
		return;
	AUTO(measures_deinit) struct measures measures = list_measures(profile, false);
	AUTO_FREE char *line = NULL;
	array_each(measure, measures.list)
		phrase_add(&line, "%s%s %s", line ? ", " : "", measure->total.text, measure->name);
	fputc('\n', screen->out);
	if (line)
		screen_paragraph(screen, INK_PLAIN, "Counted: %s.", line);
	print_counter_notes(screen, profile_counts(profile));
}

/* The notes stand apart if they have no table to follow. */
static void close_counts(const struct screen *screen, const struct profile *profile, bool has_table)
{
	if (!has_table && profile_counts(profile)->counters)
		fputc('\n', screen->out);
	print_counter_notes(screen, profile_counts(profile));
}

void print_count_totals(const struct screen *screen, const struct report *report)
{
	static const struct layout layout = {
		"Counters",
		.columns = { NUMBER_COLUMN("total", "TOTAL"), NUMBER_COLUMN("rate", "A SECOND"),
			     NAME_COLUMN("name", "COUNTER") },
	};
	AUTO(measures_deinit) struct measures measures = list_measures(report->profile, false);
	AUTO(table_deinit) struct table table = table_begin(AS_TEXT, screen, &layout, SIZE_MAX);
	array_each(measure, measures.list) {
		table_row(&table);
		table_figure(&table, "total", INK_PLAIN, 0, measure->total);
		table_figure(&table, "rate", INK_PLAIN, 0, measure->rate);
		table_name(&table, "name", measure->name);
	}
	if (measures.list)
		table_end(&table);
	close_counts(screen, report->profile, measures.list);
}

/* The rows of another table with their counts, between the layout's column and `last`. */
static void print_counts_by(const struct screen *screen, const struct report *report,
			    const struct report_table *by, struct column last)
{
	AUTO(measures_deinit) struct measures measures = list_measures(report->profile, false);
	for (size_t next = 0; next < arrlenu(measures.list);) {
		struct table table = table_begin(AS_TEXT, screen, &by->layout, report->limit);
		int room = screen->width - ID_AND_NAME_COLUMNS;
		for (int count = 0; next < arrlenu(measures.list) && count < MOST_ABREAST;
		     count++, next++) {
			const struct measure *measure = &measures.list[next];
			AUTO_FREE char *title =
				screen_fit(screen, measure->name, WIDEST_TITLE, true);
			room -= 2 + MAX(text_columns(title), WIDEST_FIGURE);
			if (room < 0 && count)
				break;
			table_add_column(&table, (struct column)NUMBER_COLUMN(measure->key, title));
		}
		table_add_column(&table, last);
		by->fill(&table, report);
		table_end(&table);
	}
	close_counts(screen, report->profile, measures.list);
}

void print_thread_counts(const struct screen *screen, const struct report *report)
{
	struct report_table by = { threads_table.fill,
				   { "Counts by thread",
				     .columns = { NUMBER_COLUMN("tid", "TID") } } };
	print_counts_by(screen, report, &by, (struct column)NAME_COLUMN("name", "THREAD"));
}

void print_process_counts(const struct screen *screen, const struct report *report)
{
	struct report_table by = { processes_table.fill,
				   { "Counts by process",
				     .columns = { NUMBER_COLUMN("pid", "PID") } } };
	print_counts_by(screen, report, &by, (struct column)NAME_COLUMN("label", "COMMAND"));
}
