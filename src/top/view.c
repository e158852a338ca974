#include "top/view.h"

#include <string.h>
#include <wctype.h>

#include "base/containers.h"

#define FAR (1 << 28)

void view_init(struct view *view, struct terminal *terminal, const struct source *source)
{
	*view = (struct view){ .terminal = terminal, .source = source, .search = xstrdup("") };
	tables_init(view->panes);
	view_take_picture(view);
}

void view_deinit(struct view *view)
{
	for (int id = 0; id < PANE_COUNT; id++)
		pane_deinit(&view->panes[id]);
	free(view->thread_key);
	free(view->search);
}

static void arrange(struct view *view)
{
	for (int id = 0; id < PANE_COUNT; id++)
		pane_arrange(&view->panes[id], view->search);
}

void view_take_picture(struct view *view)
{
	if (view->source->picture)
		tables_fill(view->panes, view->source->picture, &view->terminal->screen,
			    view->thread_key);
	arrange(view);
}

/* 0 for a key that does not move. */
static int lines_moved(int key, int page)
{
	switch (key) {
	case PRESS_UP:
	case 'k':
		return -1;
	case PRESS_DOWN:
	case 'j':
		return 1;
	case PRESS_PAGE_UP:
		return -MAX(page, 1);
	case PRESS_PAGE_DOWN:
		return MAX(page, 1);
	case PRESS_HOME:
	case 'g':
		return -FAR;
	case PRESS_END:
	case 'G':
		return FAR;
	default:
		return 0;
	}
}

static void type(struct view *view, int key)
{
	size_t length = strlen(view->search);
	if (key == PRESS_ERASE) {
		while (length && (view->search[--length] & 0xc0) == 0x80) /* within a character */
			;
		view->search[length] = '\0';
	} else if (key == PRESS_ESCAPE) {
		view->search[0] = '\0';
	} else if (key < PRESS_NONE && iswprint(key)) {
		AUTO_FREE char *before = view->search;
		view->search = xasprintf("%s%lc", before, (wint_t)key);
	}
	view->is_typing = key != PRESS_ENTER && key != PRESS_ESCAPE && key != '\t' &&
			  key != PRESS_UP && key != PRESS_DOWN;
	arrange(view);
}

/* The same key again, or NULL, widens. */
static void narrow(struct view *view, const char *key)
{
	AUTO_FREE char *before = view->thread_key;
	view->thread_key = key && !(before && strcmp(before, key) == 0) ? xstrdup(key) : NULL;
	view_take_picture(view);
}

static void open_sheet(struct view *view, enum sheet sheet)
{
	view->sheet = view->sheet == sheet ? SHEET_NONE : sheet;
	view->sheet_line = 0;
}

static void press_in_panes(struct view *view, int key)
{
	struct pane *pane = &view->panes[view->focus];
	const struct entry *entry = pane_current(pane);
	int lines = lines_moved(key, pane->area.height - PANE_HEADING_LINES);
	if (lines)
		pane_move(pane, lines);
	else if (key == '\t' || key == PRESS_BACK_TAB)
		view->focus = (view->focus + (key == '\t' ? 1 : PANE_COUNT - 1)) % PANE_COUNT;
	else if (key == '/')
		view->is_typing = true;
	else if (key == 's')
		pane_next_order(pane);
	else if (key == 'r')
		pane->is_reversed = !pane->is_reversed;
	else if (key == PRESS_ESCAPE && *view->search)
		view->search[0] = '\0';
	else if (key == PRESS_ESCAPE)
		narrow(view, NULL);
	else if (entry && key == PRESS_ENTER && view->focus == PANE_THREADS)
		narrow(view, entry->key);
	else if (entry && (key == PRESS_ENTER || key == PRESS_RIGHT || key == 'o'))
		open_sheet(view, SHEET_STACKS);
	arrange(view);
}

void view_press(struct view *view, int key)
{
	if (view->is_typing)
		type(view, key);
	else if (key == 'q')
		view->wants_out = true;
	else if (key == '?' || key == 'h' || key == PRESS_HELP)
		open_sheet(view, SHEET_KEYS);
	else if (key == 'n')
		open_sheet(view, SHEET_NOTICES);
	else if (key == ' ' || key == 'p')
		view->is_paused = !view->is_paused && view->source->picture;
	else if (!view->sheet)
		press_in_panes(view, key);
	else if (key == PRESS_ESCAPE || key == PRESS_LEFT || key == PRESS_ENTER)
		view->sheet = SHEET_NONE;
	else
		view->sheet_line =
			MIN(view->sheet_line + lines_moved(key, view->terminal->height - 3), FAR);
	view->sheet_line = MAX(view->sheet_line, 0);
}
