/* What the user has chosen to look at, how keys change that, and how it is drawn. */
#pragma once
#include "top/source.h"
#include "top/tables.h"

struct view {
	struct terminal *terminal;
	const struct source *source;
	struct pane panes[PANE_COUNT];
	enum pane_id focus;
	char *thread_key; /* of the thread that the other panes are narrowed to, or NULL */
	char *search;
	bool is_typing, is_paused, wants_out;

	enum sheet {
		SHEET_NONE,
		SHEET_STACKS, /* of the entry under the cursor */
		SHEET_ADDRESSES,
		SHEET_NOTICES,
		SHEET_KEYS,
	} sheet;
	int sheet_line;
};

/*
 * Also returns when `stop_fd` can be read, the terminal is gone, or the source's own recorder ended
 * before there was a picture. The terminal is as it was by then.
 */
MUST_CHECK struct error *watch(struct source *source, struct screen abilities, int stop_fd);

void view_draw(struct view *view);

/* Whether the picture must stay as it is. */
static inline bool view_is_held(const struct view *view)
{
	return view->is_paused || view->sheet == SHEET_STACKS;
}
