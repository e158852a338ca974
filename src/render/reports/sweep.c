#include "render/reports/sweep.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "render/table/csv.h"
#include "render/table/table.h"
#include "render/text/figures.h"

#define UNKNOWN "n/a"
#define COUNTERS_ABREAST 3

static const char *const statistics[] = { "mean", "stddev", "median", "min", "max" };
static const char *const keys[] = { "elapsed_s", "running_s", "runnable_s", "blocked_s",
				    "switches" };

/* The first few are of the elapsed time, and the screen has the rest in a table of their own. */
enum {
	ELAPSED_COLUMNS = 5,
	FIXED_COLUMNS = 9
};
static const char *const titles[FIXED_COLUMNS] = { "Runs",     "Elapsed",  "Min",
						   "Max",      "Relative", "Running",
						   "Runnable", "Blocked",  "Switches" };

struct table {
	const json_t *cells, *parameters;
	const char **counters; /* stb_ds array: those of any cell */
	const char *plus_minus;
};

static const json_t *summary_of(const json_t *cell, const char *key)
{
	return json_object_get(json_object_get(cell, "summary"), key);
}

static struct table table_of(const json_t *results, bool unicode)
{
	struct table table = { json_object_get(results, "cells"),
			       json_object_get(results, "parameters"), NULL, unicode ? "±" : "+-" };
	json_auto_t *seen = json_object();
	for (size_t i = 0; i < json_array_size(table.cells); i++) {
		const char *name;
		json_t *counters = (json_t *)summary_of(json_array_get(table.cells, i), "counters"),
		       *value;
		json_object_foreach(counters, name, value)
		{
			if (!json_object_get(seen, name))
				arrput(table.counters, name);
			json_object_set(seen, name, value);
		}
	}
	return table;
}

static void table_deinit(struct table *table)
{
	arrfree(table->counters);
}

static double number_at(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	return json_is_number(value) ? json_number_value(value) : NAN;
}

static struct figure seconds_at(const json_t *object, const char *key)
{
	double seconds = number_at(object, key);
	return isnan(seconds) ? figure_of(UNKNOWN) : figure_time(seconds * 1e9);
}

static struct figure number_or_unknown(double number, int decimals)
{
	return isnan(number) ? figure_of(UNKNOWN) : figure_of("%.*f", decimals, number);
}

static const char *column_title(const struct table *table, size_t column)
{
	return column < FIXED_COLUMNS ? titles[column] : table->counters[column - FIXED_COLUMNS];
}

static struct figure column_figure(const struct table *table, const json_t *cell, size_t column)
{
	const json_t *elapsed = summary_of(cell, "elapsed_s");
	double good = number_at(cell, "good_runs"), failed = number_at(cell, "failed_runs");
	switch (column) {
	case 0:
		return failed ? figure_of("%.0f of %.0f", good, good + failed)
			      : figure_of("%.0f", good);
	case 1:
		return good < 2 ? seconds_at(elapsed, "mean")
				: figure_of("%s %s %s", seconds_at(elapsed, "mean").text,
					    table->plus_minus, seconds_at(elapsed, "stddev").text);
	case 2:
		return seconds_at(elapsed, "min");
	case 3:
		return seconds_at(elapsed, "max");
	case 4:
		return number_or_unknown(number_at(cell, "relative"), 2);
	case 5 ... 7:
		return seconds_at(summary_of(cell, keys[column - 4]), "mean");
	case 8:
		return number_or_unknown(number_at(summary_of(cell, "switches"), "mean"), 0);
	default:
		return number_or_unknown(number_at(json_object_get(summary_of(cell, "counters"),
								   column_title(table, column)),
						   "mean"),
					 0);
	}
}

static const char *parameter_name(const struct table *table, size_t index)
{
	return json_string_value(json_object_get(json_array_get(table->parameters, index), "name"));
}

static const char *parameter_value(const struct table *table, const json_t *cell, size_t index)
{
	return json_string_value(
		json_object_get(json_object_get(cell, "parameters"), parameter_name(table, index)));
}

/* Names that differ only at their end must not be cut, so a long one gets a line of its own. */
static void print_columns(const struct screen *screen, const struct table *table, size_t from,
			  size_t to)
{
	AUTO(grid_deinit) struct grid grid = { .columns[0] = { "Cell", COLUMN_WORD } };
	for (size_t column = from; column < to; column++)
		grid.columns[column - from + 1] =
			(struct column){ column_title(table, column), COLUMN_NUMBER };
	size_t longest = 0, room = screen->width - 56;
	for (size_t i = 0; i < json_array_size(table->cells); i++)
		longest = MAX(longest, json_string_length(json_object_get(
					       json_array_get(table->cells, i), "name")));
	bool is_numbered = screen->width < 56 ? longest : longest > room;
	for (size_t i = 0; i < json_array_size(table->cells); i++) {
		const json_t *cell = json_array_get(table->cells, i);
		const char *name = json_string_value(json_object_get(cell, "name"));
		if (is_numbered && !from)
			screen_paragraph(screen, INK_PLAIN, "#%zu is %s", i + 1, name);
		grid_add_row(&grid);
		grid_add_cell(&grid, INK_BOLD, "%s",
			      is_numbered ? figure_of("#%zu", i + 1).text : name);
		for (size_t column = from; column < to; column++)
			grid_add_cell(&grid, INK_PLAIN, "%s",
				      column_figure(table, cell, column).text);
	}
	fputs(is_numbered && !from ? "\n" : "", screen->out);
	grid_print(&grid, screen);
}

void render_sweep_text(const struct screen *screen, const json_t *results)
{
	AUTO(table_deinit) struct table table = table_of(results, screen->unicode);
	print_columns(screen, &table, 0, ELAPSED_COLUMNS);
	fputc('\n', screen->out);
	screen_paragraph(screen, INK_BOLD, "In a mean run, over all threads");
	print_columns(screen, &table, ELAPSED_COLUMNS, FIXED_COLUMNS);
	size_t end = FIXED_COLUMNS + arrlenu(table.counters);
	for (size_t from = FIXED_COLUMNS; from < end; from += COUNTERS_ABREAST) {
		fputc('\n', screen->out);
		print_columns(screen, &table, from, MIN(from + COUNTERS_ABREAST, end));
	}
}

/* Markdown lets any punctuation be escaped. */
static void write_markdown_cell(FILE *out, const char *untrusted)
{
	AUTO_FREE char *text = text_printable(untrusted);
	fputs("| ", out);
	for (const char *at = text; *at; at++) {
		bool is_markup = ispunct((unsigned char)*at) && !strchr("-+,./=%", *at);
		fprintf(out, "%s%c", is_markup ? "\\" : "", *at);
	}
	fputc(' ', out);
}

void render_sweep_markdown(FILE *out, const json_t *results)
{
	AUTO(table_deinit) struct table table = table_of(results, true);
	size_t names = json_array_size(table.parameters);
	size_t columns = FIXED_COLUMNS + arrlenu(table.counters);
	for (size_t i = 0; i < names + columns; i++)
		write_markdown_cell(out, i < names ? parameter_name(&table, i)
						   : column_title(&table, i - names));
	fputs("|\n", out);
	for (size_t i = 0; i < names + columns; i++)
		fputs(i < names ? "|:---" : "|---:", out);
	fputs("|\n", out);
	for (size_t row = 0; row < json_array_size(table.cells); row++) {
		const json_t *cell = json_array_get(table.cells, row);
		for (size_t i = 0; i < names; i++)
			write_markdown_cell(out, parameter_value(&table, cell, i));
		for (size_t i = 0; i < columns; i++)
			write_markdown_cell(out, column_figure(&table, cell, i).text);
		fputs("|\n", out);
	}
}

static void write_csv_number(FILE *out, const json_t *object, const char *key)
{
	fputc(',', out);
	if (!isnan(number_at(object, key)))
		fprintf(out, "%.15g", number_at(object, key));
}

static void write_csv_titles(FILE *out, const char *prefix, const char *key)
{
	for (size_t i = 0; i < COUNT_OF(statistics); i++) {
		AUTO_FREE char *title = xasprintf("%s%s.%s", prefix, key, statistics[i]);
		fputc(',', out);
		csv_write_text(out, title);
	}
}

static void write_csv_row(FILE *out, const struct table *table, const json_t *cell)
{
	csv_write_text(out, json_string_value(json_object_get(cell, "name")));
	for (size_t i = 0; i < json_array_size(table->parameters); i++) {
		fputc(',', out);
		csv_write_text(out, parameter_value(table, cell, i));
	}
	write_csv_number(out, cell, "good_runs");
	write_csv_number(out, cell, "failed_runs");
	write_csv_number(out, cell, "relative");
	for (size_t key = 0; key < COUNT_OF(keys); key++)
		for (size_t i = 0; i < COUNT_OF(statistics); i++)
			write_csv_number(out, summary_of(cell, keys[key]), statistics[i]);
	array_each(name, table->counters)
		for (size_t i = 0; i < COUNT_OF(statistics); i++)
			write_csv_number(out, json_object_get(summary_of(cell, "counters"), *name),
					 statistics[i]);
	fputs("\r\n", out);
}

void render_sweep_csv(FILE *out, const json_t *results)
{
	AUTO(table_deinit) struct table table = table_of(results, true);
	fputs("cell", out);
	for (size_t i = 0; i < json_array_size(table.parameters); i++)
		fprintf(out, ",parameters.%s", parameter_name(&table, i));
	fputs(",good_runs,failed_runs,relative", out);
	for (size_t key = 0; key < COUNT_OF(keys); key++)
		write_csv_titles(out, "", keys[key]);
	array_each(name, table.counters)
		write_csv_titles(out, "counters.", *name);
	fputs("\r\n", out);
	for (size_t row = 0; row < json_array_size(table.cells); row++)
		write_csv_row(out, &table, json_array_get(table.cells, row));
}
