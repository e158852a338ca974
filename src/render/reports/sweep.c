#include "render/reports/sweep.h"

#include <math.h>
#include <string.h>

#include "base/containers.h"
#include "render/table/table.h"

#define UNKNOWN "n/a"
#define COUNTERS_ABREAST 3
#define FIGURE_COLUMNS 56 /* what the widest table needs beside a cell's name */

static const char *const statistics[] = { "mean", "stddev", "median", "min", "max" };
static const char *const measures[] = { "elapsed_s", "running_s", "runnable_s", "blocked_s",
					"switches" };
/* These have columns only if a run served requests. */
static const char *const request_measures[] = { "requests", "request_median_s", "request_p99_s" };
static const struct column request_figures[] = {
	NUMBER_COLUMN("requests.mean", "Requests"),
	NUMBER_COLUMN("request_median", "Median"),
	NUMBER_COLUMN("request_p99", "p99"),
};

/* The first few are of the elapsed time, and the screen has the rest in a table of their own. */
#define ELAPSED_COLUMNS 5
static const struct column figures[] = {
	NUMBER_COLUMN("runs", "Runs"),
	NUMBER_COLUMN("elapsed", "Elapsed"),
	NUMBER_COLUMN("elapsed_s.min", "Min"),
	NUMBER_COLUMN("elapsed_s.max", "Max"),
	NUMBER_COLUMN("relative", "Relative"),
	NUMBER_COLUMN("running_s.mean", "Running"),
	NUMBER_COLUMN("runnable_s.mean", "Runnable"),
	NUMBER_COLUMN("blocked_s.mean", "Blocked"),
	NUMBER_COLUMN("switches.mean", "Switches"),
};

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static double number_at(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	return json_is_number(value) ? json_number_value(value) : NAN;
}

static json_t *summary_of(const json_t *cell, const char *key)
{
	return json_object_get(json_object_get(cell, "summary"), key);
}

static bool has_requests(const json_t *results)
{
	const json_t *cell;
	size_t at;
	json_array_foreach(json_object_get(results, "cells"), at, cell)
	{
		if (number_at(summary_of(cell, "requests"), "max") > 0)
			return true;
	}
	return false;
}

/* The names of the counters of any cell, as an stb_ds array. */
static const char **list_counters(const json_t *results)
{
	const char **names = NULL, *name;
	json_auto_t *seen = json_object();
	json_t *cell, *value;
	size_t at;
	json_array_foreach(json_object_get(results, "cells"), at, cell)
	{
		json_object_foreach(summary_of(cell, "counters"), name, value)
		{
			if (!json_object_get(seen, name))
				arrput(names, name);
			json_object_set(seen, name, value);
		}
	}
	return names;
}

static struct figure figure_number(double number, bool is_time, int decimals)
{
	if (isnan(number))
		return figure_of(UNKNOWN);
	return is_time ? figure_time(number * 1e9) : figure_of("%.*f", decimals, number);
}

static void put_number(struct table *table, const json_t *object, const char *key, bool is_time,
		       int decimals)
{
	table_figure(table, key, INK_PLAIN, 0,
		     figure_number(number_at(object, key), is_time, decimals));
	table_json(table, key, json_incref(json_object_get(object, key)) ?: json_null());
}

static void put_statistics(struct table *table, const char *group, const json_t *summary,
			   bool is_time)
{
	table_enter(table, group);
	for (size_t i = 0; i < COUNT_OF(statistics); i++)
		put_number(table, summary, statistics[i], is_time, 0);
	table_leave(table);
}

static void put_measures(struct table *table, const json_t *cell, const char *const *keys,
			 size_t count)
{
	for (size_t i = 0; i < count; i++)
		put_statistics(table, keys[i], summary_of(cell, keys[i]),
			       strcmp(strrchr(keys[i], '_') ?: "", "_s") == 0);
}

static void put_mean_time(struct table *table, const char *key, const json_t *summary)
{
	struct figure mean = figure_number(number_at(summary, "mean"), true, 0);
	double stddev = number_at(summary, "stddev");
	table_figure(table, key, INK_PLAIN, 0,
		     isnan(stddev)
			     ? mean
			     : figure_of("%s %s %s", mean.text, table->screen.unicode ? "±" : "+-",
					 figure_number(stddev, true, 0).text));
}

static void put_runs(struct table *table, const json_t *cell)
{
	double good = number_at(cell, "good_runs"), failed = number_at(cell, "failed_runs");
	table_count(table, "good_runs", good);
	table_count(table, "failed_runs", failed);
	table_figure(table, "runs", INK_PLAIN, 0,
		     failed ? figure_of("%.0f of %.0f", good, good + failed)
			    : figure_of("%.0f", good));
	put_mean_time(table, "elapsed", summary_of(cell, "elapsed_s"));
	put_mean_time(table, "request_median", summary_of(cell, "request_median_s"));
	put_mean_time(table, "request_p99", summary_of(cell, "request_p99_s"));
	put_number(table, cell, "relative", false, 2);
}

/* Fills the table and ends it. */
static void print_cells(struct table *table, const json_t *results, bool is_numbered)
{
	AUTO_ARRAY const char **counters = list_counters(results);
	const char *name;
	json_t *cell, *value;
	size_t at;
	json_array_foreach(json_object_get(results, "cells"), at, cell)
	{
		table_row(table);
		table_name(table, "cell", text_at(cell, "name"));
		table_text(table, "cell", INK_BOLD, "%s",
			   is_numbered ? figure_of("#%zu", table->count).text
				       : text_at(cell, "name"));
		table_enter(table, "parameters");
		json_object_foreach(json_object_get(cell, "parameters"), name, value)
			table_name(table, name, json_string_value(value));
		table_leave(table);
		put_runs(table, cell);
		put_measures(table, cell, measures, COUNT_OF(measures));
		put_measures(table, cell, request_measures, COUNT_OF(request_measures));
		array_each(counter, counters) {
			AUTO_FREE char *group = xasprintf("counters.%s", *counter);
			put_statistics(table, group,
				       json_object_get(summary_of(cell, "counters"), *counter),
				       false);
		}
	}
	table_end(table);
}

/* Its title is `name`, and its key that between the other two. */
static void add_column(struct table *table, const char *group, const char *name,
		       const char *statistic, enum column_type type)
{
	AUTO_FREE char *key = xasprintf("%s%s%s%s", group, name, *statistic ? "." : "", statistic);
	table_add_column(table, (struct column){ key, name, .type = type });
}

static void add_parameter_columns(struct table *table, const json_t *results)
{
	const json_t *parameter;
	size_t at;
	json_array_foreach(json_object_get(results, "parameters"), at, parameter)
		add_column(table, "parameters.", text_at(parameter, "name"), "", COLUMN_WORD);
}

/* Of the figures, and after them the counters. */
static void add_figure_columns(struct table *table, const char **counters, size_t from, size_t to)
{
	for (size_t i = from; i < MIN(to, COUNT_OF(figures) + arrlenu(counters)); i++) {
		if (i < COUNT_OF(figures))
			table_add_column(table, figures[i]);
		else
			add_column(table, "counters.", counters[i - COUNT_OF(figures)], "mean",
				   COLUMN_NUMBER);
	}
}

static void add_request_columns(struct table *table)
{
	for (size_t i = 0; i < COUNT_OF(request_figures); i++)
		table_add_column(table, request_figures[i]);
}

static void add_statistic_columns(struct table *table, const char *group, const char *const *names,
				  size_t count)
{
	for (size_t name = 0; name < count; name++)
		for (size_t i = 0; i < COUNT_OF(statistics); i++)
			add_column(table, group, names[name], statistics[i], COLUMN_NUMBER);
}

/* Names that differ only at their end must not be cut, so long ones get lines of their own. */
static bool print_long_names(const struct screen *screen, const json_t *cells)
{
	const json_t *cell;
	size_t at;
	int longest = 0;
	json_array_foreach(cells, at, cell) longest =
		MAX(longest, (int)strlen(text_at(cell, "name")));
	if (longest <= MAX(screen->width - FIGURE_COLUMNS, 0))
		return false;
	json_array_foreach(cells, at, cell)
		screen_paragraph(screen, INK_PLAIN, "#%zu is %s", at + 1, text_at(cell, "name"));
	fputc('\n', screen->out);
	return true;
}

void render_sweep_text(const struct screen *screen, const json_t *results)
{
	static const struct layout layout = { .columns = { WORD_COLUMN("cell", "Cell") } };
	AUTO_ARRAY const char **counters = list_counters(results);
	bool is_numbered = print_long_names(screen, json_object_get(results, "cells"));
	for (size_t from = 0, to; from < COUNT_OF(figures) + arrlenu(counters); from = to) {
		to = from ? MAX(from + COUNTERS_ABREAST, COUNT_OF(figures)) : ELAPSED_COLUMNS;
		struct table table = table_begin(AS_TEXT, screen, &layout, SIZE_MAX);
		if (from == ELAPSED_COLUMNS)
			table.title = "In a mean run, over all threads";
		else if (from)
			fputc('\n', screen->out);
		add_figure_columns(&table, counters, from, to);
		print_cells(&table, results, is_numbered);
	}
	if (!has_requests(results))
		return;
	struct table table = table_begin(AS_TEXT, screen, &layout, SIZE_MAX);
	table.title = "At the busiest address of a run";
	add_request_columns(&table);
	print_cells(&table, results, is_numbered);
}

void render_sweep_markdown(FILE *out, const json_t *results)
{
	static const struct layout layout = { 0 };
	AUTO_ARRAY const char **counters = list_counters(results);
	struct table table = table_begin(AS_MARKDOWN, &(struct screen){ out, .unicode = true },
					 &layout, SIZE_MAX);
	add_parameter_columns(&table, results);
	add_figure_columns(&table, counters, 0, SIZE_MAX);
	if (has_requests(results))
		add_request_columns(&table);
	print_cells(&table, results, false);
}

void render_sweep_csv(FILE *out, const json_t *results)
{
	static const struct layout layout = { .csv = "cell" };
	static const char *const runs[] = { "good_runs", "failed_runs", "relative" };
	AUTO_ARRAY const char **counters = list_counters(results);
	struct table table = table_begin(AS_CSV, &(struct screen){ .out = out }, &layout, SIZE_MAX);
	add_parameter_columns(&table, results);
	for (size_t i = 0; i < COUNT_OF(runs); i++)
		add_column(&table, "", runs[i], "", COLUMN_NUMBER);
	add_statistic_columns(&table, "", measures, COUNT_OF(measures));
	add_statistic_columns(&table, "counters.", counters, arrlenu(counters));
	if (has_requests(results))
		add_statistic_columns(&table, "", request_measures, COUNT_OF(request_measures));
	print_cells(&table, results, false);
}
