#include "render/table/table.h"

#include <math.h>
#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"
#include "base/text.h"

void table_add_column(struct table *table, struct column column)
{
	column.key = xstrdup(column.key);
	column.title = column.title ? text_printable(column.title) : NULL;
	arrput(table->columns, column);
}

struct table table_begin(enum table_format format, const struct screen *screen,
			 const struct layout *layout, size_t limit)
{
	struct table table = { format, *screen, layout, layout->title, .limit = limit };
	for (int i = 0; format != AS_CSV && i < MOST_COLUMNS && layout->columns[i].key; i++)
		table_add_column(&table, layout->columns[i]);
	AUTO_FREE char *keys = format == AS_CSV && layout->csv ? xstrdup(layout->csv) : NULL;
	for (char *rest = keys; rest;)
		table_add_column(&table, (struct column){ .key = strsep(&rest, ",") });
	return table;
}

static void drop_rows(struct table *table)
{
	array_each(row, table->rows) {
		for (size_t i = 0; i < arrlenu(table->columns); i++)
			free(row->cells[i].text);
		free(row->cells);
		free(row->footnote);
		array_each(note, row->notes) {
			free(note->label);
			free(note->text);
		}
		arrfree(row->notes);
	}
	arrfree(table->rows);
}

void table_deinit(struct table *table)
{
	drop_rows(table);
	array_each(column, table->columns) {
		free((char *)column->key);
		free((char *)column->title);
	}
	arrfree(table->columns);
}

/* NULL if no column has the key. */
static struct cell *find_cell(const struct table *table, const char *key)
{
	AUTO_FREE char *whole = table->group ? xasprintf("%s.%s", table->group, key) : NULL;
	array_each(column, table->columns)
		if (strcmp(column->key, whole ?: key) == 0)
			return &arrlast(table->rows).cells[column - table->columns];
	return NULL;
}

/* Takes over the text. */
static void set_cell(struct table *table, const char *key, struct cell value)
{
	struct cell *cell = find_cell(table, key);
	free(cell ? cell->text : value.text);
	if (cell)
		*cell = value;
}

/* JSON */

/* A document has a line for each member, and one for each row of its own tables. */
static void write_key(struct table *table, const char *key)
{
	bool has_own_line = !table->depth && !table->group;
	fputs(table->has_begun ? "," : "", table->screen.out);
	fputs(has_own_line ? "\n " : table->has_begun ? " " : "", table->screen.out);
	json_auto_t *text = json_text(key);
	json_write(table->screen.out, text);
	fputs(": ", table->screen.out);
	table->has_begun = true;
}

struct table table_document(FILE *out)
{
	fputc('{', out);
	return (struct table){ AS_JSON, .screen.out = out };
}

struct table table_within(struct table *outer, const char *key, size_t limit)
{
	if (outer->format != AS_JSON)
		return (struct table){ AS_TEXT, .limit = 0 };
	write_key(outer, key);
	fputc('[', outer->screen.out);
	return (struct table){ AS_JSON, outer->screen, .limit = limit, .depth = outer->depth + 1 };
}

static void begin_json_row(struct table *table)
{
	bool is_first = table->count == 1;
	fputs(is_first ? "" : "},", table->screen.out);
	fputs(table->depth == 1 ? "\n  {" : is_first ? "{" : " {", table->screen.out);
	table->has_begun = false;
}

static void end_json(const struct table *table)
{
	if (!table->depth)
		fputs("\n}\n", table->screen.out);
	else if (!table->count)
		fputs("]", table->screen.out);
	else
		fputs(table->depth == 1 ? "}\n ]" : "}]", table->screen.out);
}

void table_enter(struct table *table, const char *group)
{
	if (table->format == AS_JSON) {
		write_key(table, group);
		fputc('{', table->screen.out);
		table->has_begun = false;
	}
	table->group = group;
}

void table_leave(struct table *table)
{
	if (table->format == AS_JSON) {
		fputc('}', table->screen.out);
		table->has_begun = true;
	}
	table->group = NULL;
}

/* CSV */

/* A field that a spreadsheet takes for text. The caller frees it. */
static char *csv_text(const char *untrusted)
{
	AUTO_FREE char *text = text_printable(untrusted);
	/* A spreadsheet takes these for the start of a formula, unless an apostrophe leads. */
	bool is_formula = strspn(text + strspn(text, " "), "=+-@") > 0;
	const char *quote = strpbrk(text, ",\"") ? "\"" : "";
	char *field = xcalloc(2 * strlen(text) + sizeof "\"'\"", 1);
	char *end = stpcpy(stpcpy(field, quote), is_formula ? "'" : "");
	for (const char *at = text; *at; *end++ = *at++)
		if (*at == '"')
			*end++ = '"';
	stpcpy(end, quote);
	return field;
}

static char *csv_field(const json_t *value, const char *separator)
{
	if (json_is_string(value))
		return csv_text(json_string_value(value));
	if (json_is_real(value))
		return xasprintf("%.9f", json_real_value(value));
	if (!json_is_array(value))
		return json_is_null(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);
	AUTO_ARRAY uint8_t *joined = NULL;
	for (size_t i = 0; i < json_array_size(value); i++) {
		const json_t *item = json_array_get(value, i);
		put_bytes(&joined, separator, i ? strlen(separator) : 0);
		put_bytes(&joined, json_string_value(item), json_string_length(item));
	}
	arrput(joined, 0);
	return csv_text((char *)joined);
}

static void write_csv(struct table *table)
{
	FILE *out = table->screen.out;
	size_t count = arrlenu(table->columns);
	for (size_t i = 0; !table->has_begun && i < count; i++) {
		AUTO_FREE char *title = csv_text(table->columns[i].key);
		fprintf(out, "%s%s", title, i + 1 < count ? "," : "\r\n");
	}
	table->has_begun = true;
	array_each(row, table->rows)
		for (size_t i = 0; i < count; i++)
			fprintf(out, "%s%s", row->cells[i].text ?: "",
				i + 1 < count ? "," : "\r\n");
	drop_rows(table);
}

/* Rows and cells */

bool table_row(struct table *table)
{
	if (table->count == table->limit) {
		table->left_out++;
		return false;
	}
	table->count++;
	if (table->format == AS_JSON) {
		begin_json_row(table);
		return true;
	}
	if (table->format == AS_CSV)
		write_csv(table);
	struct table_row row = { .cells = xcalloc(arrlenu(table->columns) + 1, sizeof *row.cells) };
	arrput(table->rows, row);
	return true;
}

void table_end(struct table *table)
{
	if (table->format == AS_JSON)
		end_json(table);
	else if (table->format == AS_CSV)
		write_csv(table);
	else if (table->format == AS_MARKDOWN)
		table_write_markdown(table);
	else if (table->layout)
		table_write_text(table);
	table_deinit(table);
}

void table_list(struct table *table, const char *key, json_t *list, const char *separator)
{
	if (table->format == AS_JSON) {
		write_key(table, key);
		json_write(table->screen.out, list);
	} else if (table->format == AS_CSV && find_cell(table, key)) {
		set_cell(table, key, (struct cell){ .text = csv_field(list, separator) });
	}
	json_decref(list);
}

void table_json(struct table *table, const char *key, json_t *value)
{
	table_list(table, key, value, " ");
}

void table_flag(struct table *table, const char *key, bool flag)
{
	table_json(table, key, json_boolean(flag));
}

void table_text(struct table *table, const char *key, enum ink ink, const char *format, ...)
{
	if (!table_is_for_people(table))
		return;
	va_list args;
	va_start(args, format);
	AUTO_FREE char *untrusted = xvasprintf(format, args);
	va_end(args);
	set_cell(table, key, (struct cell){ text_printable(untrusted), ink, 0 });
}

void table_figure(struct table *table, const char *key, enum ink ink, double value,
		  struct figure figure)
{
	if (table_is_for_people(table))
		set_cell(table, key, (struct cell){ xstrdup(figure.text), ink, value });
}

void table_share(struct table *table, const char *key, double part, double whole)
{
	table_figure(table, key, INK_BOLD, part, figure_percent(part, whole));
}

void table_time(struct table *table, const char *key, double ns, double estimated_ns)
{
	if (table_is_for_people(table))
		table_figure(table, key, INK_PLAIN, ns,
			     ns > 0 ? figure_estimate(ns, estimated_ns) : figure_of("-"));
	else
		table_json(table, key, json_seconds(ns));
}

struct figure figure_length(struct length length)
{
	if (length.ns <= 0)
		return figure_of("-");
	return figure_of("%s%s",
			 length.is_lower_bound ? ">="
			 : length.is_estimated ? "~"
					       : "",
			 figure_time(length.ns).text);
}

void table_length(struct table *table, const char *key, struct length length)
{
	if (table_is_for_people(table))
		table_figure(table, key, INK_PLAIN, length.ns, figure_length(length));
	else
		table_json(table, key, length.ns > 0 ? json_seconds(length.ns) : json_null());
}

void table_count(struct table *table, const char *key, double count)
{
	table_figure(table, key, INK_PLAIN, count, figure_of("%.0f", round(count)));
	table_json(table, key, json_count(count));
}

void table_id(struct table *table, const char *key, uint32_t id)
{
	table_figure(table, key, INK_FAINT, id, id ? figure_of("%u", id) : figure_of("-"));
	table_json(table, key, id ? json_integer(id) : json_null());
}

void table_name(struct table *table, const char *key, const char *untrusted)
{
	if (table_is_for_people(table))
		table_text(table, key, INK_PLAIN, "%s", untrusted ?: "");
	else
		table_json(table, key, json_text(untrusted));
}

void table_footnote(struct table *table, const char *untrusted)
{
	if (table->format == AS_TEXT && *untrusted)
		arrlast(table->rows).footnote = xstrdup(untrusted);
}

void table_note(struct table *table, const char *label, const char *text)
{
	if (table->format == AS_TEXT)
		arrput(arrlast(table->rows).notes,
		       ((struct table_note){ xstrdup(label), xstrdup(text) }));
}
