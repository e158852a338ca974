/* Tables for people: aligned columns that shrink to fit a screen, and Markdown. */
#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "render/table/table.h"

#define GUTTER 2
#define NARROWEST 12

static int columns_before(const int *widths, int end)
{
	int sum = 0;
	for (int i = 0; i < end; i++)
		sum += widths[i] ? GUTTER + widths[i] : 0;
	return sum;
}

/* Narrows the widest column that can be cut; failing that, drops the last such column. */
static bool shrink(const struct table *table, int *widths)
{
	int widest = -1, last = -1;
	for (int i = 0; i < arrlen(table->columns); i++) {
		if (table->columns[i].type < COLUMN_NAME || !widths[i])
			continue;
		last = table->columns[i].type == COLUMN_DETAIL ? i : last;
		if (widths[i] > NARROWEST && (widest < 0 || widths[i] >= widths[widest]))
			widest = i;
	}
	if (widest >= 0)
		widths[widest]--;
	else if (last >= 0)
		widths[last] = 0;
	return widest >= 0 || last >= 0;
}

static void measure(const struct table *table, int *widths)
{
	int count = arrlen(table->columns);
	for (int i = 0; i < count; i++) {
		array_each(row, table->rows)
			widths[i] = MAX(widths[i], text_columns(row->cells[i].text ?: ""));
		if (widths[i] && table->columns[i].title)
			widths[i] = MAX(widths[i], text_columns(table->columns[i].title));
		widths[i] = MIN(widths[i], table->screen.width);
	}
	while (columns_before(widths, count) > table->screen.width && shrink(table, widths))
		continue;
}

static int indent_of_notes(const struct table *table, const int *widths)
{
	array_each(column, table->columns)
		if (strcmp(column->key, table->layout->notes_under ?: "") == 0)
			return columns_before(widths, column - table->columns) + GUTTER;
	return GUTTER;
}

/* `spaces` is what would still fill the row's last column. */
static void print_footnote(const struct table *table, const char *footnote, const int *widths,
			   int spaces)
{
	const struct screen *screen = &table->screen;
	int indent = indent_of_notes(table, widths);
	int room = screen->width - columns_before(widths, arrlen(table->columns)) - GUTTER;
	AUTO_FREE char *text = screen_fit(screen, footnote, screen->width - indent,
					  !table->layout->footnotes_beside);
	/* Out of line is better than on a line of its own. */
	int excess = MAX(text_columns(text) - room, 0);
	if (table->layout->footnotes_beside && excess <= spaces)
		fprintf(screen->out, "%*s", spaces - excess + GUTTER, "");
	else
		fprintf(screen->out, "\n%*s", indent, "");
	screen_write(screen, INK_FAINT, text);
}

static void print_aside(const char *printable, int indent, const struct screen *screen)
{
	fprintf(screen->out, "%*s", indent, "");
	screen_write(screen, INK_FAINT, printable);
	fputc('\n', screen->out);
}

static void print_note(const struct table_note *note, int indent, const struct screen *screen)
{
	AUTO_FREE char *untrusted = xasprintf("%s%s%s", note->label,
					      *note->label && *note->text ? " " : "", note->text);
	AUTO_FREE char *whole = text_printable(untrusted);
	if (text_columns(whole) <= screen->width - indent) {
		print_aside(whole, indent, screen);
		return;
	}
	if (*note->label) {
		AUTO_FREE char *label =
			screen_fit(screen, note->label, screen->width - indent, false);
		print_aside(label, indent, screen);
		indent += GUTTER;
	}
	AUTO_FREE char *text = screen_fit(screen, note->text, screen->width - indent, true);
	if (*text)
		print_aside(text, indent, screen);
}

static void print_row(const struct table *table, const struct table_row *row, const int *widths)
{
	const struct screen *screen = &table->screen;
	int spaces = 0;
	for (int i = 0; i < arrlen(table->columns); i++) {
		if (!widths[i])
			continue;
		enum column_type type = table->columns[i].type;
		AUTO_FREE char *text = screen_fit(screen, row->cells[i].text ?: "", widths[i],
						  type == COLUMN_DETAIL);
		int slack = widths[i] - text_columns(text);
		spaces += GUTTER + (type == COLUMN_NUMBER ? slack : 0);
		if (*text) {
			fprintf(screen->out, "%*s", spaces, "");
			screen_write(screen, row->cells[i].ink, text);
			spaces = 0;
		}
		spaces += type == COLUMN_NUMBER ? 0 : slack;
	}
	if (row->footnote)
		print_footnote(table, row->footnote, widths, spaces);
	fputc('\n', screen->out);
	array_each(note, row->notes)
		print_note(note, indent_of_notes(table, widths), screen);
}

static void print_title(const struct table *table)
{
	fputc('\n', table->screen.out);
	if (table->left_out)
		screen_paragraph(&table->screen, INK_BOLD, "%s (%zu of %zu; --limit 0 shows all)",
				 table->title, table->count, table->count + table->left_out);
	else
		screen_paragraph(&table->screen, INK_BOLD, "%s%s", table->title,
				 table->count ? "" : ": none");
}

void table_write_text(const struct table *table)
{
	if (table->title)
		print_title(table);
	AUTO_FREE int *widths = xcalloc(arrlenu(table->columns) + 1, sizeof *widths);
	measure(table, widths);
	AUTO_ARRAY struct cell *titles = NULL;
	array_each(column, table->columns)
		arrput(titles, ((struct cell){ (char *)column->title, INK_FAINT, 0 }));
	if (table->rows && titles && titles->text)
		print_row(table, &(struct table_row){ .cells = titles }, widths);
	array_each(row, table->rows)
		print_row(table, row, widths);
}

/* Markdown lets any punctuation be escaped. */
static void write_markdown_cell(FILE *out, const char *printable)
{
	fputs("| ", out);
	for (const char *at = printable; *at; at++) {
		bool is_markup = ispunct((unsigned char)*at) && !strchr("-+,./=%", *at);
		fprintf(out, "%s%c", is_markup ? "\\" : "", *at);
	}
	fputc(' ', out);
}

void table_write_markdown(const struct table *table)
{
	FILE *out = table->screen.out;
	array_each(column, table->columns)
		write_markdown_cell(out, column->title);
	fputs("|\n", out);
	array_each(column, table->columns)
		fputs(column->type == COLUMN_NUMBER ? "|---:" : "|:---", out);
	fputs("|\n", out);
	array_each(row, table->rows) {
		for (size_t i = 0; i < arrlenu(table->columns); i++)
			write_markdown_cell(out, row->cells[i].text ?: "");
		fputs("|\n", out);
	}
}
