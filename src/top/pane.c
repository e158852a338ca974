#include "top/pane.h"

#include <string.h>

#include "base/containers.h"

#define MARGIN 1
#define GAP 2
#define NAME_STEP 4 /* names grow by this much, so that columns seldom shift */

static void drop_entries(struct pane *pane)
{
	array_each(entry, pane->entries) {
		free(entry->key);
		free(entry->keywords);
		arrfree(entry->row.shares);
	}
	arrfree(pane->entries);
	arrfree(pane->shown);
	table_deinit(&pane->table);
}

void pane_clear(struct pane *pane, const struct screen *screen)
{
	drop_entries(pane);
	pane->table = table_begin(AS_TEXT, screen, pane->layout, SIZE_MAX);
}

struct entry *pane_add(struct pane *pane, struct entry entry)
{
	table_row(&pane->table);
	entry.cells = arrlast(pane->table.rows).cells;
	arrput(pane->entries, entry);
	return &arrlast(pane->entries);
}

static const char *text_of(const struct cell *cell)
{
	return cell->text ?: "";
}

static bool pane_shows(const struct pane *pane, const struct column *column)
{
	return pane->area.width >= column->needs_room;
}

void pane_deinit(struct pane *pane)
{
	drop_entries(pane);
	free(pane->cursor_key);
}

static bool matches(const struct pane *pane, const struct entry *entry, const char *search)
{
	for (int i = 0; pane->layout->columns[i].title; i++)
		if (pane->layout->columns[i].type != COLUMN_NUMBER &&
		    strcasestr(text_of(&entry->cells[i]), search))
			return true;
	return entry->keywords && strcasestr(entry->keywords, search);
}

static int compare_by_column(const struct column *column, const struct cell *a,
			     const struct cell *b)
{
	if (column->type == COLUMN_NUMBER)
		return COMPARE(b->value, a->value);
	if (column->type == COLUMN_ID)
		return COMPARE(a->value, b->value);
	return COMPARE(!*text_of(a), !*text_of(b)) ?: strverscmp(text_of(a), text_of(b));
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct entry *a = *(const struct entry *const *)left;
	const struct entry *b = *(const struct entry *const *)right;
	const struct pane *pane = context;
	int order = 0;
	if (pane->order) {
		ptrdiff_t i = pane->order - pane->layout->columns;
		order = compare_by_column(pane->order, &a->cells[i], &b->cells[i]);
	}
	order = order ?: COMPARE(a, b);
	return pane->is_reversed ? -order : order;
}

static int clamp_line(const struct pane *pane, long line)
{
	return MAX(MIN(line, arrlen(pane->shown) - 1), 0);
}

void pane_arrange(struct pane *pane, const char *search)
{
	array_clear(pane->shown);
	array_each(entry, pane->entries)
		if (matches(pane, entry, search))
			arrput(pane->shown, entry);
	if (pane->shown)
		qsort_r(pane->shown, arrlenu(pane->shown), sizeof(void *), compare_entries, pane);
	pane->cursor = pane->cursor_key ? clamp_line(pane, pane->cursor) : 0;
	array_each(entry, pane->shown)
		if (pane->cursor_key && strcmp((*entry)->key, pane->cursor_key) == 0)
			pane->cursor = entry - pane->shown;
}

const struct entry *pane_current(const struct pane *pane)
{
	return arrlen(pane->shown) ? pane->shown[pane->cursor] : NULL;
}

void pane_move(struct pane *pane, int lines)
{
	pane->cursor = clamp_line(pane, (long)pane->cursor + lines);
	free(pane->cursor_key);
	pane->cursor_key = pane->cursor ? xstrdup(pane->shown[pane->cursor]->key) : NULL;
}

void pane_next_order(struct pane *pane)
{
	const struct column *column = pane->order ? pane->order + 1 : pane->layout->columns;
	while (column->title && (column->type == COLUMN_BAR || !pane_shows(pane, column)))
		column++;
	pane->order = column->title ? column : NULL;
	pane->is_reversed = false;
	pane_move(pane, -pane->cursor);
}

void share_out(int room, const int *wants, int *sizes, int count)
{
	for (int level = 0, takers = 1; takers; level++) {
		takers = 0;
		for (int i = 0; i < count && room > 0; i++) {
			if (wants[i] > level) {
				sizes[i]++;
				room--;
				takers++;
			}
		}
	}
}

static bool is_number(const struct column *column)
{
	return column->type == COLUMN_NUMBER || column->type == COLUMN_ID;
}

static int gap_after(const struct pane *pane)
{
	return pane->area.width > PLAIN_WIDTH + 20 ? GAP : 1;
}

static int widest_cell(const struct pane *pane, const struct terminal *terminal, int column,
		       int lines)
{
	int width = strlen(pane->layout->columns[column].title);
	for (int i = pane->first; i < MIN(pane->first + lines, arrlen(pane->shown)); i++) {
		AUTO_FREE char *text =
			screen_fit(&terminal->screen, text_of(&pane->shown[i]->cells[column]),
				   pane->area.width, false);
		width = MAX(width, text_columns(text));
	}
	return roundup(width + 1, NAME_STEP);
}

static void measure(const struct pane *pane, const struct terminal *terminal, int lines,
		    int widths[MOST_COLUMNS])
{
	int wants[MOST_COLUMNS] = { 0 }, room = pane->area.width - MARGIN + gap_after(pane);
	for (int i = 0; pane->layout->columns[i].title; i++) {
		const struct column *column = &pane->layout->columns[i];
		if (!pane_shows(pane, column))
			continue;
		widths[i] = column->width;
		wants[i] = column->type == COLUMN_NAME ? widest_cell(pane, terminal, i, lines) : 0;
		room -= column->width + gap_after(pane);
	}
	share_out(room, wants, widths, MOST_COLUMNS);
}

/* Each state has a shape of its own, which tells them apart without colour. */
static void draw_bar(const struct terminal *terminal, const struct entry *entry, int y, int x,
		     int width)
{
	static const char *const shapes[2][STATE_COUNT] = { { "#", "+", "." }, { "■", "□", "·" } };
	double sum_ns = 0;
	for (int state = 0, done = 0; state < STATE_COUNT; state++) {
		sum_ns += entry->row.times.state_ns[state];
		int end = MIN(width * sum_ns / MAX(entry->bar_ns, 1) + 0.5, width);
		terminal_fill(y, x + done, end - done, INK_GREEN + state,
			      shapes[terminal->screen.unicode][state]);
		done = end;
	}
}

static void draw_text(const struct terminal *terminal, const struct column *column,
		      struct area area, unsigned style, const char *text)
{
	int indent = is_number(column) ? MAX(area.width - text_columns(text), 0) : 0;
	terminal_put(terminal, area.y, area.x + indent, area.width - indent, style, text);
}

/* The titles, if `entry` is NULL. */
static void draw_line(const struct pane *pane, const struct terminal *terminal,
		      const struct entry *entry, int y, const int *widths, bool is_current)
{
	int x = pane->area.x + MARGIN, end = pane->area.x + pane->area.width;
	if (is_current)
		terminal_fill(y, pane->area.x, pane->area.width, STYLE_REVERSE, " ");
	for (int i = 0; pane->layout->columns[i].title && x < end; i++) {
		const struct column *column = &pane->layout->columns[i];
		struct area area = { y, x, 1, MIN(widths[i], end - x) };
		if (!widths[i])
			continue;
		if (!entry)
			draw_text(terminal, column, area,
				  column == pane->order ? INK_BOLD | STYLE_UNDERLINE : INK_FAINT,
				  column->title);
		else if (column->type == COLUMN_BAR)
			draw_bar(terminal, entry, y, x, area.width);
		else
			draw_text(terminal, column, area,
				  is_current	   ? STYLE_REVERSE
				  : entry->is_idle ? INK_FAINT
						   : entry->cells[i].ink,
				  text_of(&entry->cells[i]));
		x += widths[i] + gap_after(pane);
	}
}

static void draw_title(const struct pane *pane, const struct terminal *terminal, bool has_focus,
		       const char *scope, int lines)
{
	const struct area *area = &pane->area;
	int count = arrlen(pane->shown), end = area->x + area->width;
	AUTO_FREE char *title = xasprintf(" %s%s ", pane->layout->title, scope);
	AUTO_FREE char *part = count > lines ? xasprintf(", %d-%d of %d", pane->first + 1,
							 pane->first + lines, count)
					     : xstrdup("");
	AUTO_FREE char *order = xasprintf(" %s%s%s%s ", pane->order ? "by " : "",
					  pane->order ? pane->order->title : pane->usual_order,
					  pane->is_reversed ? ", reversed" : "", part);
	static const char *const rules[2][2] = { { "-", "=" }, { "─", "━" } };
	terminal_fill(area->y, area->x, area->width, has_focus ? INK_PLAIN : INK_FAINT,
		      rules[terminal->screen.unicode][has_focus]);
	int used = terminal_put(terminal, area->y, area->x + 1, area->width - 1, INK_BOLD, title);
	int x = end - 1 - text_columns(order);
	if (x > area->x + 1 + used)
		terminal_put(terminal, area->y, x, end - x, INK_FAINT, order);
}

void pane_draw(struct pane *pane, const struct terminal *terminal, bool has_focus,
	       const char *scope, const char *marked_key)
{
	const struct area *area = &pane->area;
	int heading = area->height > PANE_HEADING_LINES ? PANE_HEADING_LINES : 0;
	int lines = area->height - heading, count = arrlen(pane->shown), y = area->y + heading;
	if (lines <= 0)
		return;
	pane->first = MAX(MIN(pane->first, MIN(pane->cursor, count - lines)),
			  MAX(pane->cursor - lines + 1, 0));
	int widths[MOST_COLUMNS] = { 0 };
	measure(pane, terminal, lines, widths);
	if (heading) {
		draw_title(pane, terminal, has_focus, scope, lines);
		draw_line(pane, terminal, NULL, area->y + 1, widths, false);
	}
	if (!count)
		terminal_put(terminal, y, area->x + MARGIN, area->width - MARGIN, INK_FAINT,
			     pane->entries ? "Nothing matches." : "None in this window.");
	for (int i = pane->first; i < MIN(pane->first + lines, count); i++, y++) {
		bool is_current = has_focus && i == pane->cursor;
		draw_line(pane, terminal, pane->shown[i], y, widths, is_current);
		if (marked_key && strcmp(pane->shown[i]->key, marked_key) == 0)
			terminal_put(terminal, y, area->x, 1,
				     INK_BOLD | (is_current ? STYLE_REVERSE : 0), "*");
	}
}
