#include <string.h>

#include "analysis/profile/processes.h"
#include "base/containers.h"
#include "render/figures.h"
#include "render/phrases.h"
#include "top/layout.h"
#include "top/sheets.h"
#include "top/view.h"

#define NARROWEST_TEXT 20
#define ROOMY_HEIGHT 16
#define LINES_PER_NOTICE 12 /* of the screen, for each line of notices */

/* A sheet as printed. The lines point into the text. */
struct lines {
	char *text;
	char **lines;
};

static void lines_deinit(struct lines *lines)
{
	free(lines->text);
	arrfree(lines->lines);
}

static struct lines print_sheet(const struct view *view, enum sheet sheet)
{
	struct lines lines = { 0 };
	size_t size;
	struct screen screen = { .out = open_memstream(&lines.text, &size),
				 .width = MAX(view->terminal->screen.width - 2, NARROWEST_TEXT),
				 .unicode = view->terminal->screen.unicode };
	if (!screen.out)
		return lines;
	if (sheet == SHEET_STACKS)
		print_row_stacks(&screen, view->source->picture->profile,
				 &pane_current(&view->panes[view->focus])->row);
	else if (sheet == SHEET_NOTICES)
		print_notices(&screen, view->source);
	else
		print_keys(&screen);
	fclose(screen.out);
	for (char *rest = lines.text; rest && *rest;) {
		char *line = strsep(&rest, "\n");
		if (*line || sheet != SHEET_NOTICES)
			arrput(lines.lines, line);
	}
	return lines;
}

static void draw_header(const struct view *view)
{
	const struct terminal *terminal = view->terminal;
	const struct picture *picture = view->source->picture;
	struct source_status condition = source_status(view->source);
	bool is_well = !condition.remark && !view_is_held(view);
	free(condition.remark);
	int width = terminal->screen.width;
	struct figure word = figure_of(" %s ", view_is_held(view) ? "paused" : condition.word);
	int x = terminal_put(terminal, 0, 0, width,
			     (is_well ? INK_GREEN : INK_YELLOW) | STYLE_REVERSE | STYLE_BOLD,
			     word.text) +
		1;
	if (!picture)
		return;
	const struct profile *profile = picture->profile;
	const struct chunk *chunk = &picture->recording->first_chunk;
	uint64_t end_ns = recording_realtime_ns(picture->recording, profile->window.to_ns);
	AUTO_FREE char *title = join_words(profile->dictionary, chunk->title);
	AUTO_FREE char *facts = xasprintf(
		"%.8s engine, %s up to %.8s", dictionary_text(profile->dictionary, chunk->engine),
		figure_time(profile_duration_ns(profile)).text, figure_time_of_day(end_ns).text);
	int end = width - 1 - text_columns(facts);
	if (end > x + 8)
		terminal_put(terminal, 0, end, width, INK_PLAIN, facts);
	else
		end = width + 1;
	terminal_put(terminal, 0, x, end - x - 1, INK_BOLD, title);
}

static void draw_totals(const struct view *view, int y)
{
	const struct profile *profile = view->source->picture->profile;
	struct filter beside_range = *profile->filter;
	beside_range.from = beside_range.to = (struct moment){ 0 };
	beside_range.last_ns = 0;
	AUTO_ARRAY struct process_row *processes = profile_processes(profile);
	AUTO_FREE char *states = describe_states(&profile->times);
	AUTO_FREE char *line =
		xasprintf("%s%s in %s: %s", filter_is_set(&beside_range) ? "Filtered: " : "",
			  figure_count(arrlen(profile->threads), "thread", "threads").text,
			  figure_count(arrlen(processes), "process", "processes").text, states);
	if (profile->threads)
		terminal_put(view->terminal, y, 1, INT_MAX, INK_PLAIN, line);
}

/* Pairs of a key and its meaning, for as many as fit. */
static void draw_hints(const struct terminal *terminal, int x, const char *const *hints)
{
	int y = terminal->height - 1;
	for (; *hints; hints += 2) {
		if (x + (int)(strlen(hints[0]) + strlen(hints[1])) >= terminal->screen.width)
			return;
		x += terminal_put(terminal, y, x, INT_MAX, INK_BOLD, hints[0]) + 1;
		x += terminal_put(terminal, y, x, INT_MAX, INK_FAINT, hints[1]) + 2;
	}
}

static void draw_footer(const struct view *view)
{
	const struct terminal *terminal = view->terminal;
	int x = 1, y = terminal->height - 1;
	if (view->sheet) {
		draw_hints(
			terminal, x,
			(const char *[]){ "Esc", "back", "Up/Down", "scroll", "q", "quit", NULL });
		return;
	}
	if (view->is_typing || *view->search) {
		AUTO_FREE char *search = screen_fit(&terminal->screen, view->search,
						    terminal->screen.width / 2, true);
		AUTO_FREE char *prompt =
			xasprintf("Filter: %s%s", search, view->is_typing ? "_" : "");
		x += terminal_put(terminal, y, x, INT_MAX, INK_YELLOW | STYLE_BOLD, prompt) + 2;
	}
	const char *enter = view->focus != PANE_THREADS ? "stacks" : "narrow";
	if (view->is_typing)
		draw_hints(terminal, x, (const char *[]){ "Enter", "keep", "Esc", "clear", NULL });
	else
		draw_hints(terminal, x,
			   (const char *[]){ "?", "help", "q", "quit", "Tab", "pane", "Enter",
					     enter, "/", "filter", "s", "sort", "Space",
					     view->is_paused ? "resume" : "pause", NULL });
}

/* Takes its lines from the bottom of the area. */
static void draw_notices(const struct view *view, struct area *area)
{
	const struct terminal *terminal = view->terminal;
	AUTO(lines_deinit) struct lines notices = print_sheet(view, SHEET_NOTICES);
	int count = MIN(arrlen(notices.lines), MAX(terminal->height / LINES_PER_NOTICE, 1));
	if (area->height <= count)
		return;
	area->height -= count;
	for (int i = 0; i < count; i++) {
		int y = area->y + area->height + i;
		const char *more =
			i == count - 1 && count < arrlen(notices.lines) ? " (n: more)" : "";
		int x = 1 + terminal_put(terminal, y, 1, area->width - 1 - strlen(more), INK_YELLOW,
					 notices.lines[i]);
		terminal_put(terminal, y, x, INT_MAX, INK_BOLD, more);
	}
}

static void draw_panes(struct view *view, struct area area)
{
	if (view->terminal->height >= ROOMY_HEIGHT) {
		draw_totals(view, area.y++);
		area.height--;
	}
	draw_notices(view, &area);
	lay_out(view->panes, view->focus, area);
	AUTO_FREE char *scope =
		view->thread_key ? xasprintf(" in %s", view->thread_key) : xstrdup("");
	for (enum pane_id id = 0; id < PANE_COUNT; id++)
		pane_draw(&view->panes[id], view->terminal, id == view->focus,
			  id == PANE_THREADS ? "" : scope, view->thread_key);
}

static void draw_sheet(struct view *view, struct area area)
{
	const struct terminal *terminal = view->terminal;
	AUTO(lines_deinit) struct lines sheet = print_sheet(view, view->sheet);
	int count = arrlen(sheet.lines), room = MAX(area.height - 1, 0);
	view->sheet_line = MAX(MIN(view->sheet_line, count - room), 0);
	int shown = MIN(room, count - view->sheet_line);
	static const char *const titles[] = { [SHEET_STACKS] = " Stacks, innermost call first ",
					      [SHEET_NOTICES] = " Notices ",
					      [SHEET_KEYS] = " Help " };
	terminal_fill(area.y, 0, area.width, INK_PLAIN, terminal->screen.unicode ? "━" : "=");
	int x = 2 + terminal_put(terminal, area.y, 1, INT_MAX, INK_BOLD, titles[view->sheet]);
	struct figure part = figure_of(" lines %d-%d of %d ", view->sheet_line + 1,
				       view->sheet_line + shown, count);
	if (shown < count)
		terminal_put(terminal, area.y, MAX(area.width - 1 - text_columns(part.text), x),
			     INT_MAX, INK_FAINT, part.text);
	if (!count)
		terminal_put(terminal, area.y + 1, 1, INT_MAX, INK_FAINT, "There are none.");
	for (int i = 0; i < shown; i++) {
		const char *line = sheet.lines[view->sheet_line + i];
		enum ink ink = view->sheet == SHEET_NOTICES ? INK_YELLOW
			       : *line == ' '		    ? INK_PLAIN
							    : INK_BOLD;
		terminal_put(terminal, area.y + 1 + i, 1, INT_MAX, ink, line);
	}
}

void view_draw(struct view *view)
{
	struct terminal *terminal = view->terminal;
	terminal_begin(terminal);
	struct area area = { 1, 0, terminal->height - 2, terminal->screen.width };
	draw_header(view);
	if (area.height > 0 && view->sheet)
		draw_sheet(view, area);
	else if (area.height > 0 && view->source->picture)
		draw_panes(view, area);
	if (terminal->height > 1)
		draw_footer(view);
	terminal_show();
}
