#include <string.h>

#include "analysis/profile/processes.h"
#include "base/containers.h"
#include "render/text/caveats.h"
#include "render/text/phrases.h"
#include "render/text/stack_lines.h"
#include "top/addresses.h"
#include "top/view.h"

#define NARROWEST_TEXT 20
#define ROOMY_HEIGHT 16
#define SIDE_BY_SIDE_WIDTH 170
#define SMALLEST_PANE (PANE_HEADING_LINES + 1)
#define LINES_PER_NOTICE 12 /* of the screen, for each line of notices */
#define LINES_PER_ADDRESS 8
#define MOST_STACKS 50
#define INDENT 2

/* Stacks of the same functions may differ in their lines. */
static const struct situation *heaviest_situation(const struct row *row)
{
	const struct share *heaviest = row->shares[0];
	array_each(share, row->shares)
		if ((*share)->ns > heaviest->ns)
			heaviest = *share;
	return &heaviest->situation;
}

static void print_frames(const struct screen *screen, const struct profile *profile, stack_id stack)
{
	print_stack(screen, profile->dictionary, NULL, stack);
	if (stack_is_truncated(sites_find(&profile->sites, stack, STATE_BLOCKED).end))
		screen_indented(screen, INK_PLAIN, 2 * INDENT, "[truncated]");
}

static void print_waker(const struct screen *screen, const struct profile *profile,
			const struct row *row)
{
	bool is_blocked = row->situation.state == STATE_BLOCKED;
	AUTO_ARRAY struct waker_row *wakers =
		row_wakers(profile, row, is_blocked ? WAKERS_BY_STACK : WAKERS_BY_NAME);
	if (!wakers)
		return;
	AUTO_FREE char *ending = describe_ending(profile, row, wakers, false);
	screen_indented(screen, INK_PLAIN, INDENT, ending);
	if (is_blocked && wakers->waker.stack)
		print_frames(screen, profile, wakers->waker.stack);
}

static void print_one_stack(const struct screen *screen, const struct profile *profile,
			    const struct row *row, double whole_ns)
{
	double ns = times_total_ns(&row->times);
	AUTO_FREE char *objects = describe_objects(screen, profile, row);
	AUTO_FREE char *threads = describe_threads(profile, row);
	screen_paragraph(screen, INK_PLAIN, "%s  %s  %s%s%s  in %s",
			 figure_percent(ns, whole_ns).text,
			 figure_estimate(ns, row->times.estimated_ns).text,
			 activity_name(&row->situation), *objects ? " for " : "", objects, threads);
	const struct situation *situation = heaviest_situation(row);
	AUTO_FREE char *gap = row->gap ? site_name(profile, row) : NULL;
	if (gap)
		screen_indented(screen, INK_PLAIN, 2 * INDENT, gap);
	else
		print_frames(screen, profile, situation->user_stack ?: situation->kernel_stack);
	print_waker(screen, profile, row);
	fputc('\n', screen->out);
}

static void print_row_stacks(const struct screen *screen, const struct profile *profile,
			     const struct row *row)
{
	AUTO_ROWS struct row *stacks =
		split_row(profile, row, BY_KIND | BY_USER_STACK | WITH_SHARES);
	for (size_t i = 0; i < MIN(arrlenu(stacks), MOST_STACKS); i++)
		print_one_stack(screen, profile, &stacks[i], times_total_ns(&row->times));
	if (arrlen(stacks) > MOST_STACKS)
		screen_paragraph(screen, INK_PLAIN, "(%zu more)", arrlenu(stacks) - MOST_STACKS);
}

/* What must be known to trust the picture, the most pressing first. */
static void print_notices(const struct screen *screen, const struct source *source)
{
	AUTO_FREE char *remark = source_status(source).remark;
	for (char *rest = remark; rest;)
		screen_paragraph(screen, INK_PLAIN, "%s", strsep(&rest, "\n"));
	if (!source->picture)
		return;
	const struct profile *profile = source->picture->profile;
	if (!profile->threads && profile_duration_ns(profile) > 0)
		screen_paragraph(screen, INK_PLAIN, "No thread's time matches the filters.");
	print_caveats(screen, profile, false);
	if (!lengths_are_measured(profile))
		screen_paragraph(
			screen, INK_PLAIN,
			"Waits are polled: their counts are rough, and wakers are unknown.");
}

static void print_keys(const struct screen *screen)
{
	fputs("Keys\n"
	      "  Tab, Shift-Tab   Go to the next or the previous pane\n"
	      "  Up, Down, j, k   Move; also PgUp, PgDn, Home and End\n"
	      "  Enter            On a thread: narrow the other panes to it, or widen again\n"
	      "                   On a function or a wait: open its stacks\n"
	      "  Right, o         Open the stacks of any line; Left or Esc closes them\n"
	      "  /                Filter all panes as you type; Enter keeps the filter\n"
	      "  Esc              Clear the filter, and then the chosen thread\n"
	      "  s, r             Sort by the next column; reverse the order\n"
	      "  Space, p         Pause the screen; the recording goes on\n"
	      "  a                List the latencies of all addresses\n"
	      "  n                Read all notices\n"
	      "  q, Ctrl-C        Quit\n"
	      "\n"
	      "Figures\n"
	      "  100% is one thread for the whole window, and 12x is twelve of them.\n"
	      "  ~ marks an estimate. NOW is the state at the time in the top right corner.\n"
	      "  A runnable thread is ready, but waits for a CPU.\n",
	      screen->out);
	fprintf(screen->out, "  Bars: %s\n",
		screen->unicode ? "■ running, □ runnable, · blocked."
				: "# running, + runnable, . blocked.");
}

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
	else if (sheet == SHEET_ADDRESSES)
		print_addresses(&screen, view->source->traffic);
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

/* Takes its lines from the top of the area. */
static void draw_addresses(const struct view *view, struct area *area)
{
	const struct terminal *terminal = view->terminal;
	AUTO(lines_deinit) struct lines table = print_sheet(view, SHEET_ADDRESSES);
	int count = MIN(arrlen(table.lines), 1 + terminal->height / LINES_PER_ADDRESS);
	for (int i = 0; i < count; i++) {
		int x = terminal_put(terminal, area->y, 0, INT_MAX, i ? INK_PLAIN : INK_FAINT,
				     table.lines[i]);
		if (!i && count < arrlen(table.lines))
			terminal_put(terminal, area->y, x, INT_MAX, INK_BOLD, " (a: more)");
		area->y++;
		area->height--;
	}
}

/* Where there is no room for all panes, only the one in focus has any height. */
static void lay_out(struct pane panes[PANE_COUNT], enum pane_id focus, struct area area)
{
	int wants[PANE_COUNT], heights[PANE_COUNT] = { 0 };
	bool is_wide = area.width >= SIDE_BY_SIDE_WIDTH;
	/* Functions and waits come and go. If their number set the heights, panes would jump. */
	for (int id = 0; id < PANE_COUNT; id++)
		wants[id] = area.height;
	if (is_wide)
		wants[PANE_FUNCTIONS] = 0;
	else
		wants[PANE_THREADS] =
			PANE_HEADING_LINES + MAX(arrlen(panes[PANE_THREADS].entries), 1);

	bool all_fit = area.height >= PANE_COUNT * SMALLEST_PANE;
	if (all_fit)
		share_out(area.height, wants, heights, PANE_COUNT);
	else
		heights[focus] = area.height;
	for (int id = 0, y = area.y; id < PANE_COUNT; y += heights[id++])
		panes[id].area = (struct area){ y, area.x, heights[id], area.width };
	if (is_wide && all_fit) {
		int left = area.width * 11 / 20;
		panes[PANE_THREADS].area.width = left - 2;
		panes[PANE_FUNCTIONS].area =
			(struct area){ area.y, area.x + left, heights[PANE_THREADS],
				       area.width - left };
	}
}

static void draw_panes(struct view *view, struct area area)
{
	if (view->terminal->height >= ROOMY_HEIGHT) {
		draw_totals(view, area.y++);
		area.height--;
		draw_addresses(view, &area);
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
					      [SHEET_ADDRESSES] = " Requests and calls ",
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
		terminal_put(terminal, area.y + 1, 1, INT_MAX, INK_FAINT,
			     view->sheet == SHEET_ADDRESSES ? "None are recorded."
							    : "There are none.");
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
