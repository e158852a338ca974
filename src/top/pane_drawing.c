#include <string.h>

#include "base/containers.h"
#include "top/layout.h"

#define MARGIN 1
#define GAP 2
#define NAME_STEP 4 /* names grow by this much, so that columns seldom shift */

static bool is_number(const struct field *field)
{
	return field->type == FIELD_AMOUNT || field->type == FIELD_ID;
}

static int gap_after(const struct pane *pane)
{
	return pane->area.width > PLAIN_WIDTH + 20 ? GAP : 1;
}

static int widest_cell(const struct pane *pane, const struct terminal *terminal, int field,
		       int lines)
{
	int width = strlen(pane->fields[field].title);
	for (int i = pane->first; i < MIN(pane->first + lines, arrlen(pane->shown)); i++) {
		AUTO_FREE char *text =
			screen_fit(&terminal->screen, pane->shown[i]->cells[field].text,
				   pane->area.width, false);
		width = MAX(width, text_columns(text));
	}
	return roundup(width + 1, NAME_STEP);
}

static void measure(const struct pane *pane, const struct terminal *terminal, int lines,
		    int widths[MOST_FIELDS])
{
	int wants[MOST_FIELDS] = { 0 }, room = pane->area.width - MARGIN + gap_after(pane);
	for (int i = 0; pane->fields[i].title; i++) {
		const struct field *field = &pane->fields[i];
		if (!pane_shows(pane, field))
			continue;
		widths[i] = field->width;
		wants[i] = field->type == FIELD_NAME ? widest_cell(pane, terminal, i, lines) : 0;
		room -= field->width + gap_after(pane);
	}
	share_out(room, wants, widths, MOST_FIELDS);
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

static void draw_text(const struct terminal *terminal, const struct field *field, struct area area,
		      unsigned style, const char *text)
{
	int indent = is_number(field) ? MAX(area.width - text_columns(text), 0) : 0;
	terminal_put(terminal, area.y, area.x + indent, area.width - indent, style, text);
}

/* The titles, if `entry` is NULL. */
static void draw_line(const struct pane *pane, const struct terminal *terminal,
		      const struct entry *entry, int y, const int *widths, bool is_current)
{
	int x = pane->area.x + MARGIN, end = pane->area.x + pane->area.width;
	if (is_current)
		terminal_fill(y, pane->area.x, pane->area.width, STYLE_REVERSE, " ");
	for (int i = 0; pane->fields[i].title && x < end; i++) {
		const struct field *field = &pane->fields[i];
		struct area area = { y, x, 1, MIN(widths[i], end - x) };
		if (!widths[i])
			continue;
		if (!entry)
			draw_text(terminal, field, area,
				  field == pane->order ? INK_BOLD | STYLE_UNDERLINE : INK_FAINT,
				  field->title);
		else if (field->type == FIELD_BAR)
			draw_bar(terminal, entry, y, x, area.width);
		else
			draw_text(terminal, field, area,
				  is_current	   ? STYLE_REVERSE
				  : entry->is_idle ? INK_FAINT
						   : entry->cells[i].ink,
				  entry->cells[i].text);
		x += widths[i] + gap_after(pane);
	}
}

static void draw_title(const struct pane *pane, const struct terminal *terminal, bool has_focus,
		       const char *scope, int lines)
{
	const struct area *area = &pane->area;
	int count = arrlen(pane->shown), end = area->x + area->width;
	AUTO_FREE char *title = xasprintf(" %s%s ", pane->title, scope);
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
	int widths[MOST_FIELDS] = { 0 };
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
