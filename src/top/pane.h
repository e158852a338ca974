/* A table on the screen. Its order and cursor outlast its entries. */
#pragma once
#include "analysis/profile/rows.h"
#include "top/terminal.h"

#define MOST_FIELDS 9
#define PANE_HEADING_LINES 2

struct field {
	const char *title;
	enum field_type {
		FIELD_AMOUNT, /* sorts by value, the largest first */
		FIELD_ID,     /* sorts by value, the smallest first */
		FIELD_WORD,
		FIELD_NAME, /* shares the room that is left */
		FIELD_BAR,  /* the entry's states */
	} type;
	int width;	/* unless it is a name */
	int needs_room; /* it is left out of a narrower pane */
};

struct entry {
	char *key;	/* finds it again in the next picture */
	char *keywords; /* what a search matches beside the cells, or NULL */
	struct row row; /* with its shares */
	double bar_ns;	/* the time that fills a bar */
	bool is_idle;	/* faint, and last in the usual order */
	struct cell {
		char *text;
		enum ink ink;
		double value;
	} cells[MOST_FIELDS];
	int cell_count;
};

struct pane {
	const char *title;
	const char *usual_order;    /* in words */
	const struct field *fields; /* up to one without a title */
	struct entry *entries;	    /* stb_ds array, in the usual order */
	const struct entry **shown; /* stb_ds array: those that match, in order */

	const struct field *order; /* or NULL for the usual one */
	bool is_reversed;
	char *cursor_key; /* NULL while the cursor stays with the first line */
	int cursor, first;
	struct area area;
};

void pane_clear(struct pane *pane);
void pane_deinit(struct pane *pane);

/* Fills `shown`. Case does not matter to the search. */
void pane_arrange(struct pane *pane, const char *search);
void pane_move(struct pane *pane, int lines);
/* Steps through the fields that are on the screen, and the usual order. */
void pane_next_order(struct pane *pane);
/* NULL if it shows nothing. */
const struct entry *pane_current(const struct pane *pane);

static inline bool pane_shows(const struct pane *pane, const struct field *field)
{
	return pane->area.width >= field->needs_room;
}

/* `scope` follows the title. The entry with `marked_key`, if any, gets a mark. */
void pane_draw(struct pane *pane, const struct terminal *terminal, bool has_focus,
	       const char *scope, const char *marked_key);
