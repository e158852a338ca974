#include "top/view.h"

#include <poll.h>
#include <string.h>
#include <wctype.h>

#include "base/clock.h"
#include "base/containers.h"

#define FAR (1 << 28)
#define LONGEST_NAP_MS 500 /* a resize just before the poll does not interrupt it */

static void view_deinit(struct view *view)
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

/* Must follow each change of the source's picture. */
static void view_take_picture(struct view *view)
{
	if (view->source->picture)
		tables_fill(view->panes, view->source->picture, &view->terminal->screen,
			    view->thread_key);
	arrange(view);
}

static void view_init(struct view *view, struct terminal *terminal, const struct source *source)
{
	*view = (struct view){ .terminal = terminal, .source = source, .search = xstrdup("") };
	tables_init(view->panes);
	view_take_picture(view);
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

static void view_press(struct view *view, int key)
{
	if (view->is_typing)
		type(view, key);
	else if (key == 'q')
		view->wants_out = true;
	else if (key == '?' || key == 'h' || key == PRESS_HELP)
		open_sheet(view, SHEET_KEYS);
	else if (key == 'a' && view->source->picture)
		open_sheet(view, SHEET_ADDRESSES);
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

static bool is_hopeless(const struct source *source)
{
	return !source->picture && source->feed && source->feed->has_ended;
}

static int nap_ms(const struct view *view)
{
	uint64_t now_ns = monotonic_ns(), due_ns = MAX(view->source->due_ns, now_ns);
	return view_is_held(view) ? LONGEST_NAP_MS
				  : MIN((due_ns - now_ns) / NS_PER_MS + 1, LONGEST_NAP_MS);
}

struct error *watch(struct source *source, struct screen abilities, int stop_fd)
{
	AUTO(terminal_deinit) struct terminal terminal;
	TRY(terminal_init(&terminal, abilities));
	AUTO(view_deinit) struct view view;
	view_init(&view, &terminal, source);
	while (!view.wants_out && !is_hopeless(source)) {
		view_draw(&view);
		struct pollfd inputs[] = { { STDIN_FILENO, POLLIN, 0 }, { stop_fd, POLLIN, 0 } };
		poll(inputs, COUNT_OF(inputs), nap_ms(&view));
		if (inputs[1].revents || (inputs[0].revents & ~POLLIN))
			break;
		for (int key; !view.wants_out && (key = terminal_key()) != PRESS_NONE;)
			view_press(&view, key);
		if (!view.wants_out && !view_is_held(&view) && source_refresh(source))
			view_take_picture(&view);
	}
	return NULL;
}
