#include "render/counter_tables.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "analysis/profile/counters.h"
#include "analysis/profile/processes.h"
#include "base/containers.h"
#include "render/counter_notes.h"

#define ID_AND_NAME_COLUMNS 26
#define WIDEST_FIGURE 9
#define WIDEST_TITLE 48

static struct figure figure_events(double events)
{
	if (events < 999.5)
		return figure_of("%.0f", events);
	if (events < 999999.5)
		return figure_of("%ld,%03ld", lround(events) / 1000, lround(events) % 1000);
	const char *unit = "MGTPE";
	for (events /= 1e6; events >= 999.5 && unit[1]; unit++)
		events /= 1e3;
	return figure_of("%.*f%c", (events < 9.995) + (events < 99.95), events, *unit);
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

/* A counter that has values to show, or a metric. */
struct measure {
	counter_id counter;
	struct metric metric;
	bool is_metric;
};

static struct measure *list_measures(const struct counts *counts)
{
	struct measure *measures = NULL;
	if (counts->is_unsplit)
		return NULL;
	for (counter_id id = 0; id < counts->counters; id++)
		if (!counts->recording->counters[id].unavailable)
			arrput(measures, (struct measure){ .counter = id });
	AUTO_ARRAY struct metric *metrics = find_metrics(counts->recording);
	array_each(metric, metrics)
		arrput(measures, ((struct measure){ .metric = *metric, .is_metric = true }));
	return measures;
}

static const char *measure_name(const struct counts *counts, const struct measure *measure)
{
	return measure->is_metric ? measure->metric.label
				  : counter_name(counts->recording, measure->counter);
}

static struct figure figure_measure(const struct counts *counts, const struct measure *measure,
				    struct count_scope scope)
{
	if (!measure->is_metric)
		return figure_amount(counts->recording, measure->counter,
				     counts_get(counts, scope, measure->counter));
	struct metric_value value = metric_evaluate(&measure->metric, counts, scope);
	const char *mark = value.is_estimated ? "~" : "";
	if (value.reason)
		return figure_of("?");
	return measure->metric.form == METRIC_RATIO
		       ? figure_of("%s%.2f", mark, value.value)
		       : figure_of("%s%.2f%%", mark, 100 * value.value);
}

void print_counts_briefly(const struct screen *screen, const struct profile *profile)
{
	const struct counts *counts = profile_counts(profile);
	if (!counts->counters)
		return;
	AUTO_ARRAY struct measure *measures = list_measures(counts);
	AUTO_FREE char *line = xstrdup("Counted:");
	fputc('\n', screen->out);
	array_each(measure, measures) {
		AUTO_FREE char *before = line;
		line = xasprintf(
			"%s %s %s%s", before, figure_measure(counts, measure, SCOPE_ALL).text,
			measure_name(counts, measure), measure == &arrlast(measures) ? "." : ",");
	}
	if (measures)
		screen_paragraph(screen, INK_PLAIN, "%s", line);
	print_counter_notes(screen, counts);
}

/* Returns false if there is no more than the notes to show. */
static bool open_counts(const struct page *page, const struct measure *measures)
{
	const struct counts *counts = profile_counts(page->profile);
	if (!measures && counts->counters) {
		fputc('\n', page->screen->out);
		print_counter_notes(page->screen, counts);
	}
	return measures;
}

void print_count_totals(const struct page *page)
{
	const struct counts *counts = profile_counts(page->profile);
	AUTO_ARRAY struct measure *measures = list_measures(counts);
	if (!open_counts(page, measures))
		return;
	struct grid grid = { .columns = { { "TOTAL", COLUMN_NUMBER },
					  { "A SECOND", COLUMN_NUMBER },
					  { "COUNTER", COLUMN_NAME } } };
	array_each(measure, measures) {
		struct amount rate = counts_get(counts, SCOPE_ALL, measure->counter);
		rate.value *= 1e9 / MAX(profile_duration_ns(page->profile), 1);
		grid_add_row(&grid);
		grid_add_cell(&grid, INK_PLAIN, "%s",
			      figure_measure(counts, measure, SCOPE_ALL).text);
		grid_add_cell(
			&grid, INK_PLAIN, "%s",
			measure->is_metric
				? ""
				: figure_amount(counts->recording, measure->counter, rate).text);
		grid_add_cell(&grid, INK_PLAIN, "%s", measure_name(counts, measure));
	}
	struct page whole = *page;
	whole.limit = SIZE_MAX;
	print_section(&whole, "Counters", &grid, arrlenu(measures));
	print_counter_notes(page->screen, counts);
}

static void add_scope_row(struct grid *grid, const struct profile *profile,
			  struct count_scope scope, const struct measure *first,
			  const struct measure *end)
{
	const struct dictionary *dictionary = profile->dictionary;
	AUTO_FREE char *name = scope.thread ? xstrdup(thread_name(profile, scope.thread))
					    : process_label(dictionary, scope.process);
	grid_add_row(grid);
	grid_add_cell(grid, INK_FAINT, "%u",
		      scope.thread ? dictionary->threads[scope.thread].tid
				   : dictionary->processes[scope.process].pid);
	for (const struct measure *measure = first; measure < end; measure++)
		grid_add_cell(grid, INK_PLAIN, "%s",
			      figure_measure(profile_counts(profile), measure, scope).text);
	grid_add_cell(grid, INK_PLAIN, "%s", name);
}

/* Prints as many measures as fit, and returns the next. */
static const struct measure *print_columns(const struct page *page,
					   const struct count_scope *scopes,
					   const struct measure *first, const struct measure *last)
{
	bool of_threads = scopes[0].thread;
	struct grid grid = { .columns = { { of_threads ? "TID" : "PID", COLUMN_NUMBER } } };
	char *titles[MOST_COLUMNS] = { 0 };
	int room = page->screen->width - ID_AND_NAME_COLUMNS, count = 0;
	for (; first + count < last && count < MOST_COLUMNS - 2; count++) {
		const char *name = measure_name(profile_counts(page->profile), first + count);
		titles[count] = screen_fit(page->screen, name, WIDEST_TITLE, true);
		room -= 2 + MAX(text_columns(titles[count]), WIDEST_FIGURE);
		if (room < 0 && count)
			break;
		grid.columns[1 + count] = (struct column){ titles[count], COLUMN_NUMBER };
	}
	grid.columns[1 + count] = (struct column){ of_threads ? "THREAD" : "COMMAND", COLUMN_NAME };
	for (size_t i = 0; i < MIN(arrlenu(scopes), page->limit); i++)
		add_scope_row(&grid, page->profile, scopes[i], first, first + count);
	print_section(page, of_threads ? "Counts by thread" : "Counts by process", &grid,
		      arrlenu(scopes));
	for (int i = 0; i < MOST_COLUMNS; i++)
		free(titles[i]);
	return first + count;
}

static void print_scopes(const struct page *page, const struct count_scope *scopes)
{
	const struct counts *counts = profile_counts(page->profile);
	AUTO_ARRAY struct measure *measures = list_measures(counts);
	if (!scopes || !open_counts(page, measures))
		return;
	const struct measure *last = measures + arrlen(measures);
	for (const struct measure *next = measures; next < last;)
		next = print_columns(page, scopes, next, last);
	print_counter_notes(page->screen, counts);
}

void print_thread_counts(const struct page *page)
{
	AUTO_ARRAY struct count_scope *scopes = NULL;
	array_each(thread, page->profile->threads)
		arrput(scopes, (struct count_scope){ .thread = thread->id });
	print_scopes(page, scopes);
}

void print_process_counts(const struct page *page)
{
	AUTO_ARRAY struct process_row *rows = profile_processes(page->profile);
	AUTO_ARRAY struct count_scope *scopes = NULL;
	array_each(row, rows)
		arrput(scopes, (struct count_scope){ .process = row->id });
	print_scopes(page, scopes);
}
