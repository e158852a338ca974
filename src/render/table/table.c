#include "render/table/table.h"

#include "base/containers.h"
#include "base/text.h"

#define GUTTER 2
#define NARROWEST 12

struct grid_row {
	struct cell {
		char *text;
		enum ink ink;
	} cells[MOST_COLUMNS];
	int count;
	char *footnote;
	struct grid_note {
		char *label, *text;
	} * notes;
};

void grid_deinit(struct grid *grid)
{
	array_each(row, grid->rows) {
		for (int i = 0; i < row->count; i++)
			free(row->cells[i].text);
		free(row->footnote);
		array_each(note, row->notes) {
			free(note->label);
			free(note->text);
		}
		arrfree(row->notes);
	}
	arrfree(grid->rows);
}

void grid_add_row(struct grid *grid)
{
	arrput(grid->rows, (struct grid_row){ 0 });
}

void grid_add_cell(struct grid *grid, enum ink ink, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *untrusted = xvasprintf(format, args);
	va_end(args);
	struct grid_row *row = &arrlast(grid->rows);
	row->cells[row->count++] = (struct cell){ text_printable(untrusted), ink };
}

void grid_add_footnote(struct grid *grid, const char *text)
{
	arrlast(grid->rows).footnote = xstrdup(text);
}

void grid_add_note(struct grid *grid, const char *label, const char *text)
{
	arrput(arrlast(grid->rows).notes, ((struct grid_note){ xstrdup(label), xstrdup(text) }));
}

static int columns_before(const int *widths, int end)
{
	int sum = 0;
	for (int i = 0; i < end; i++)
		sum += widths[i] ? GUTTER + widths[i] : 0;
	return sum;
}

/* Narrows the widest column that can be cut; failing that, drops the last such column. */
static bool shrink(const struct grid *grid, int *widths)
{
	int widest = -1, last = -1;
	for (int i = 0; i < MOST_COLUMNS; i++) {
		if (grid->columns[i].type < COLUMN_NAME || !widths[i])
			continue;
		last = grid->columns[i].type == COLUMN_DETAIL ? i : last;
		if (widths[i] > NARROWEST && (widest < 0 || widths[i] >= widths[widest]))
			widest = i;
	}
	if (widest >= 0)
		widths[widest]--;
	else if (last >= 0)
		widths[last] = 0;
	return widest >= 0 || last >= 0;
}

static void measure(const struct grid *grid, int screen_width, int *widths)
{
	array_each(row, grid->rows)
		for (int i = 0; i < row->count; i++)
			widths[i] = MAX(widths[i], text_columns(row->cells[i].text));
	for (int i = 0; i < MOST_COLUMNS; i++) {
		if (widths[i] && grid->columns[i].title)
			widths[i] = MAX(widths[i], text_columns(grid->columns[i].title));
		widths[i] = MIN(widths[i], screen_width);
	}
	while (columns_before(widths, MOST_COLUMNS) > screen_width && shrink(grid, widths))
		continue;
}

/* `spaces` is what would still fill the row's last column. */
static void print_footnote(const struct grid *grid, const char *footnote, const int *widths,
			   int spaces, const struct screen *screen)
{
	int indent = columns_before(widths, grid->footnote_column) + GUTTER;
	int room = screen->width - columns_before(widths, MOST_COLUMNS) - GUTTER;
	AUTO_FREE char *text =
		screen_fit(screen, footnote, screen->width - indent, !grid->footnotes_beside);
	/* Out of line is better than on a line of its own. */
	int excess = MAX(text_columns(text) - room, 0);
	if (grid->footnotes_beside && excess <= spaces)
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

static void print_note(const struct grid_note *note, int indent, const struct screen *screen)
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

static void print_row(const struct grid *grid, const struct grid_row *row, const int *widths,
		      const struct screen *screen)
{
	int spaces = 0;
	for (int i = 0; i < row->count; i++) {
		if (!widths[i])
			continue;
		enum column_type type = grid->columns[i].type;
		AUTO_FREE char *text =
			screen_fit(screen, row->cells[i].text, widths[i], type == COLUMN_DETAIL);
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
		print_footnote(grid, row->footnote, widths, spaces, screen);
	fputc('\n', screen->out);
	array_each(note, row->notes)
		print_note(note, columns_before(widths, grid->footnote_column) + GUTTER, screen);
}

void grid_print(const struct grid *grid, const struct screen *screen)
{
	int widths[MOST_COLUMNS] = { 0 };
	measure(grid, screen->width, widths);
	struct grid_row titles = { 0 };
	for (; titles.count < MOST_COLUMNS && grid->columns[titles.count].title; titles.count++)
		titles.cells[titles.count] =
			(struct cell){ (char *)grid->columns[titles.count].title, INK_FAINT };
	if (titles.count && grid->rows)
		print_row(grid, &titles, widths, screen);
	array_each(row, grid->rows)
		print_row(grid, row, widths, screen);
}
