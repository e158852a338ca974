/* Aligned columns that shrink to fit a screen. */
#pragma once
#include "render/text/screen.h"

#define MOST_COLUMNS 10

/* A column with nothing in it is left out. */
struct column {
	const char *title;
	enum column_type {
		COLUMN_WORD,
		COLUMN_NUMBER,
		COLUMN_NAME,   /* may be cut at its end */
		COLUMN_DETAIL, /* may be cut at its start, or left out */
	} type;
};

/* Fill in the columns, and leave the rest as zeros. */
struct grid {
	struct column columns[MOST_COLUMNS];
	int footnote_column;   /* where footnotes begin */
	bool footnotes_beside; /* on their row's own line, if there is room */
	struct grid_row *rows;
};

void grid_deinit(struct grid *grid);

void grid_add_row(struct grid *grid);
/* These add to the last row. A footnote is a line of its own, and may be cut at its start. */
PRINTF_LIKE(3) void grid_add_cell(struct grid *grid, enum ink ink, const char *format, ...);
void grid_add_footnote(struct grid *grid, const char *text);
/*
 * A row may have any number of notes, each a line after its footnote, or two if that is too long.
 * Then `label` may be cut at its end, and `text` at its start.
 */
void grid_add_note(struct grid *grid, const char *label, const char *text);

/* With titles, if the first column has one. */
void grid_print(const struct grid *grid, const struct screen *screen);
