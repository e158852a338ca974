/*
 * One table for every format. Whoever fills it puts typed cells under keys, a row at a time, and
 * need not know the format: JSON takes every cell, and the others those that have a column. JSON
 * and CSV leave as they come, so their rows are never in memory together.
 */
#pragma once
#include "analysis/profile/waits.h"
#include "render/table/json.h"
#include "render/text/figures.h"
#include "render/text/screen.h"

#define MOST_COLUMNS 16 /* of a layout, with an empty one after the last */

enum table_format {
	AS_TEXT, /* also what the panes of `top` are drawn from */
	AS_MARKDOWN,
	AS_CSV,
	AS_JSON,
};

/* In text, a column with nothing in it is left out. */
struct column {
	const char *key, *title;
	enum column_type {
		COLUMN_WORD,
		COLUMN_NUMBER, /* sorts with the largest first */
		COLUMN_ID,     /* sorts with the smallest first */
		COLUMN_BAR,    /* has no cells: `top` draws the row's states */
		COLUMN_NAME,   /* may be cut at its end */
		COLUMN_DETAIL, /* may be cut at its start, or left out */
	} type;
	/* For `top`, whose columns must hold still. It leaves one out of a narrower pane. */
	int width, needs_room;
};

/* clang-format off */
#define WORD_COLUMN(key, title) { key, title, .type = COLUMN_WORD }
#define NUMBER_COLUMN(key, title) { key, title, .type = COLUMN_NUMBER }
#define NAME_COLUMN(key, title) { key, title, .type = COLUMN_NAME }
#define DETAIL_COLUMN(key, title) { key, title, .type = COLUMN_DETAIL }
/* clang-format on */

/* Which cells the formats show. Any member may be left out. */
struct layout {
	const char *title;
	struct column columns[MOST_COLUMNS]; /* for people; with titles, if the first has one */
	const char *notes_under;	     /* the key of the column where notes begin */
	bool footnotes_beside;		     /* on their row's own line, if there is room */
	const char *csv;		     /* the keys of its columns, between commas */
};

struct table_row {
	struct cell {
		char *text; /* printable; NULL if nothing was put */
		enum ink ink;
		double value; /* to sort by */
	} * cells;	      /* one for each column */
	char *footnote;
	struct table_note {
		char *label, *text;
	} * notes;
};

/* The lists are stb_ds arrays. */
struct table {
	enum table_format format;
	struct screen screen;
	const struct layout *layout;
	const char *title; /* the layout's, unless it is changed */
	struct column *columns;
	struct table_row *rows;
	size_t limit, count, left_out; /* of rows */

	const char *group; /* between table_enter() and table_leave() */
	int depth;	   /* in JSON: how many lists it lies within */
	bool has_begun;	   /* JSON's open object has a member, or CSV its header */
};

/* A table in text, Markdown or CSV. It borrows the layout. */
struct table table_begin(enum table_format format, const struct screen *screen,
			 const struct layout *layout, size_t limit);
/* A JSON document, which is a table of one row that has begun. */
struct table table_document(FILE *out);
/* A list in the current row, to be ended before that goes on. Only JSON takes any rows for it. */
struct table table_within(struct table *outer, const char *key, size_t limit);
/* For columns that the recording decides on, before any row. The text is copied. */
void table_add_column(struct table *table, struct column column);

/* Writes what is not yet written, and frees the table. */
void table_end(struct table *table);
/* Only frees it. Accepts all zeros. */
void table_deinit(struct table *table);

static inline bool table_is_for_people(const struct table *table)
{
	return table->format <= AS_MARKDOWN;
}

/* Begins a row. Past the limit it only counts it, and returns false. */
bool table_row(struct table *table);
/* The cells between these make up an object in JSON. Elsewhere their keys are "GROUP.KEY". */
void table_enter(struct table *table, const char *group);
void table_leave(struct table *table);

/* "2.50 ms", after "~" if it is estimated or ">=" if it is a lower bound. "-" if unavailable. */
struct figure figure_length(struct length length);

/* Cells for every format. What is missing is null for programs, and "-" or nothing for people. */

/* People see "~" if enough of it is estimated to change its digits. */
void table_time(struct table *table, const char *key, double ns, double estimated_ns);
/* Missing unless it is above 0. */
void table_length(struct table *table, const char *key, struct length length);
void table_count(struct table *table, const char *key, double count);
/* Missing if it is 0. */
void table_id(struct table *table, const char *key, uint32_t id);
/* Missing if it is NULL. */
void table_name(struct table *table, const char *key, const char *untrusted);

/* Cells for programs. The last two take over the reference. */

void table_flag(struct table *table, const char *key, bool flag);
void table_json(struct table *table, const char *key, json_t *value);
/* An array of texts, which CSV joins with the separator. */
void table_list(struct table *table, const char *key, json_t *list, const char *separator);

/* Cells for people. A later cell takes the place of an earlier one. */

void table_share(struct table *table, const char *key, double part, double whole);
void table_figure(struct table *table, const char *key, enum ink ink, double value,
		  struct figure figure);
PRINTF_LIKE(4)
void table_text(struct table *table, const char *key, enum ink ink, const char *format, ...);
/* A line of its own, which may be cut at its start. Nothing if it is empty. */
void table_footnote(struct table *table, const char *untrusted);
/*
 * A row may have any number of notes, each a line after its footnote, or two if that is too long.
 * Then `label` may be cut at its end, and `text` at its start.
 */
void table_note(struct table *table, const char *label, const char *text);

/* For table_end(). */
void table_write_text(const struct table *table);
void table_write_markdown(const struct table *table);
