/* A table on the screen. Its order and cursor outlast its entries. */
#pragma once
#include "analysis/profile/rows.h"
#include "render/table/table.h"
#include "top/terminal.h"

#define PANE_HEADING_LINES 2

/* What a pane knows of a row of its table. */
struct entry {
	char *key;	/* finds it again in the next picture */
	char *keywords; /* what a search matches beside the cells, or NULL */
	struct row row; /* with its shares */
	double bar_ns;	/* the time that fills a bar */
	bool is_idle;	/* faint, and last in the usual order */
	const struct cell *cells;
};

struct pane {
	const char *usual_order; /* in words */
	const struct layout *layout;
	struct table table;
	struct entry *entries;	    /* stb_ds array, in the usual order */
	const struct entry **shown; /* stb_ds array: those that match, in order */

	const struct column *order; /* or NULL for the usual one */
	bool is_reversed;
	char *cursor_key; /* NULL while the cursor stays with the first line */
	int cursor, first;
	struct area area;
};

/* Gives it an empty table. */
void pane_clear(struct pane *pane, const struct screen *screen);
/* Begins a row, and takes over what the entry owns. Returns the entry, until the next call. */
struct entry *pane_add(struct pane *pane, struct entry entry);
void pane_deinit(struct pane *pane);

/* Fills `shown`. Case does not matter to the search. */
void pane_arrange(struct pane *pane, const char *search);
void pane_move(struct pane *pane, int lines);
/* Steps through the columns that are on the screen, and the usual order. */
void pane_next_order(struct pane *pane);
/* NULL if it shows nothing. */
const struct entry *pane_current(const struct pane *pane);

/* Adds to each size up to what it wants, evenly. */
void share_out(int room, const int *wants, int *sizes, int count);

/* `scope` follows the title. The entry with `marked_key`, if any, gets a mark. */
void pane_draw(struct pane *pane, const struct terminal *terminal, bool has_focus,
	       const char *scope, const char *marked_key);
