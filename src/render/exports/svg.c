/* A flame graph that hangs from its root, so that it opens on the answer however deep it is. */
#include <mxml.h>
#include <string.h>

#include "analysis/profile/rows.h"
#include "base/containers.h"
#include "base/text.h"
#include "render/exports/exports.h"
#include "render/exports/flames.h"
#include "render/text/figures.h"
#include "render/text/screen.h"

/* In pixels. */
#define PAGE_WIDTH 1200
#define MARGIN 12
#define GRAPH_WIDTH (PAGE_WIDTH - 2 * MARGIN)
#define ROW 18
#define COLUMN 6.7 /* of the monospace font */
#define NARROWEST 0.3

/* Those of web/style.css. */
static const char *const colours[ACTIVITY_COUNT] = {
	[STATE_RUNNING] = "#f1b033",
	[STATE_RUNNABLE] = "#de5e35",
	[STATE_BLOCKED] = "#bebdc2",
	[STATE_BLOCKED + KIND_OTHER] = "#a29e9d",
	[STATE_BLOCKED + KIND_NETWORK] = "#51a6fd",
	[STATE_BLOCKED + KIND_DISK] = "#459068",
	[STATE_BLOCKED + KIND_LOCK] = "#c070ab",
	[STATE_BLOCKED + KIND_CONDITION] = "#aaa1e8",
	[STATE_BLOCKED + KIND_PIPE] = "#79d3ef",
	[STATE_BLOCKED + KIND_POLL] = "#85abcc",
	[STATE_BLOCKED + KIND_SLEEP] = "#d2dce7",
	[STATE_BLOCKED + KIND_CHILD] = "#adcfa3",
	[STATE_BLOCKED + KIND_PAGE_FAULT] = "#93eac8",
	[STATE_BLOCKED + KIND_TERMINAL] = "#c3a781",
	[STATE_BLOCKED + KIND_STOPPED] = "#838180",
	[STATE_BLOCKED + KIND_GC] = "#f4e894",
	[STATE_BLOCKED + KIND_MEMORY] = "#7070f4",
};

static const char style[] =
	"text{font:11px 'DejaVu Sans Mono',Menlo,monospace;fill:#10131a}"
	".heading{font:600 15px system-ui,sans-serif}.note{fill:#5d6675}"
	".frame:hover>rect:first-of-type{stroke:#10131a}"
	".kernel>rect:first-of-type{fill-opacity:.6}.gap>text{font-style:italic}";

struct drawing {
	mxml_node_t *svg;
	const char *event; /* NULL for time */
	double whole;
	double y; /* of the next line */
};

static mxml_node_t *add_rect(mxml_node_t *parent, double x, double y, double width, double height,
			     const char *colour)
{
	mxml_node_t *rect = mxmlNewElement(parent, "rect");
	mxmlElementSetAttrf(rect, "x", "%.2f", x);
	mxmlElementSetAttrf(rect, "y", "%.0f", y);
	mxmlElementSetAttrf(rect, "width", "%.2f", width);
	mxmlElementSetAttrf(rect, "height", "%.0f", height);
	mxmlElementSetAttr(rect, "fill", colour);
	return rect;
}

static mxml_node_t *add_text(mxml_node_t *parent, double x, double top, const char *printable)
{
	mxml_node_t *text = mxmlNewElement(parent, "text");
	mxmlElementSetAttrf(text, "x", "%.1f", x);
	mxmlElementSetAttrf(text, "y", "%.0f", top + 12);
	mxmlNewOpaque(text, printable);
	return text;
}

static struct figure figure_amount(const struct drawing *drawing, double amount, double estimated)
{
	if (drawing->event)
		return figure_of("~%s", figure_count(amount, "event", "events").text);
	return figure_estimate(amount, estimated);
}

static void add_legend(struct drawing *drawing, const struct flame *root)
{
	double x = MARGIN;
	for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++) {
		double part = root->parts[activity];
		if (part <= 0)
			continue;
		AUTO_FREE char *label = xasprintf(
			"%s %s", drawing->event ?: activity_label(activity),
			figure_amount(drawing, part, root->estimated_parts[activity]).text);
		double width = 34 + text_columns(label) * COLUMN;
		if (x + width > PAGE_WIDTH) {
			x = MARGIN;
			drawing->y += ROW;
		}
		mxml_node_t *key = mxmlNewElement(drawing->svg, "g");
		mxmlElementSetAttr(key, "class", "key");
		add_rect(key, x, drawing->y + 2, 12, 12, colours[activity]);
		add_text(key, x + 16, drawing->y, label);
		x += width;
	}
	drawing->y += ROW + 8;
}

static char *describe_flame(const struct drawing *drawing, const struct flame *flame)
{
	double estimated = 0;
	for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++)
		estimated += flame->estimated_parts[activity];
	char *title = xasprintf("%s\n%s, %s of all", flame->name,
				figure_amount(drawing, flame->total, estimated).text,
				figure_percent(flame->total, drawing->whole).text);
	for (unsigned activity = 0; activity < ACTIVITY_COUNT && !drawing->event; activity++) {
		if (flame->parts[activity] <= 0)
			continue;
		AUTO_FREE char *before = title;
		title = xasprintf(
			"%s\n%s %s", before, activity_label(activity),
			figure_estimate(flame->parts[activity], flame->estimated_parts[activity])
				.text);
	}
	return title;
}

/* A strip along the bottom of a box that holds several activities. */
static void add_mixture(mxml_node_t *group, const struct flame *flame, double x, double y,
			double width)
{
	for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++) {
		double part = width * flame->parts[activity] / flame->total;
		if (part >= NARROWEST)
			add_rect(group, x, y + ROW - 4, part, 3, colours[activity]);
		x += part;
	}
}

static void add_flame(const struct drawing *drawing, const struct flame *flame)
{
	double x = MARGIN + GRAPH_WIDTH * flame->start / drawing->whole;
	double y = drawing->y + ROW * flame->depth;
	double width = GRAPH_WIDTH * flame->total / drawing->whole;
	width -= width > 3 ? 0.7 : 0;
	unsigned most = 0;
	for (unsigned activity = 1; activity < ACTIVITY_COUNT; activity++)
		most = flame->parts[activity] > flame->parts[most] ? activity : most;
	bool is_mixed = flame->parts[most] < MOST_OF_IT * flame->total;
	bool is_kernel = function_is_kernel(flame->function);

	mxml_node_t *group = mxmlNewElement(drawing->svg, "g");
	mxmlElementSetAttr(group, "class",
			   is_kernel					    ? "frame kernel"
			   : flame->function && flame->function < GAP_COUNT ? "frame gap"
									    : "frame");
	AUTO_FREE char *title = describe_flame(drawing, flame);
	mxmlNewOpaque(mxmlNewElement(group, "title"), title);
	add_rect(group, x, y, width, ROW - 1, is_mixed ? "#efedea" : colours[most]);
	if (flame->parts[most] < 0.97 * flame->total)
		add_mixture(group, flame, x, y, width);
	int columns = (width - 5) / COLUMN;
	if (columns < 3)
		return;
	AUTO_FREE char *label =
		screen_fit(&(struct screen){ .unicode = true }, flame->name, columns, false);
	add_text(group, x + 3, y, label);
}

static void add_notes(struct drawing *drawing, char *lines)
{
	for (char *line; (line = strsep(&lines, "\n"));) {
		if (!*line)
			continue;
		mxmlElementSetAttr(add_text(drawing->svg, MARGIN, drawing->y, line), "class",
				   "note");
		drawing->y += ROW;
	}
}

static void draw(FILE *out, const struct profile *profile, const char *event)
{
	AUTO(flames_cleanup)
	struct flame *flames = lay_out_flames(profile, NARROWEST / GRAPH_WIDTH);
	mxml_node_t *document = mxmlNewXML("1.0"), *svg = mxmlNewElement(document, "svg");
	struct drawing drawing = { svg, event, flames->total, MARGIN + ROW + 6 };
	mxmlElementSetAttr(svg, "xmlns", "http://www.w3.org/2000/svg");
	mxmlNewOpaque(mxmlNewElement(svg, "style"), style);
	mxml_node_t *background = add_rect(svg, 0, 0, PAGE_WIDTH, 0, "#fff");
	AUTO_FREE char *headline = headline_label(profile);
	mxmlElementSetAttr(add_text(svg, MARGIN, MARGIN, headline), "class", "heading");
	AUTO_FREE char *caveats = event ? NULL : caveats_label(profile, GRAPH_WIDTH / COLUMN);
	add_notes(&drawing, caveats);

	uint32_t depth = 0;
	if (drawing.whole > 0) {
		add_legend(&drawing, flames);
		array_each(flame, flames) {
			add_flame(&drawing, flame);
			depth = MAX(depth, flame->depth);
		}
	} else {
		add_text(svg, MARGIN, drawing.y, "Nothing is selected.");
	}
	double height = drawing.y + ROW * (depth + 1) + MARGIN;
	mxmlElementSetAttrf(background, "height", "%.0f", height);
	mxmlElementSetAttrf(svg, "viewBox", "0 0 %d %.0f", PAGE_WIDTH, height);
	mxmlElementSetAttrf(svg, "width", "%d", PAGE_WIDTH);
	mxmlElementSetAttrf(svg, "height", "%.0f", height);
	mxmlSetWrapMargin(0);
	mxmlSaveFile(document, out, MXML_NO_CALLBACK); /* the caller checks the stream */
	mxmlDelete(document);
}

struct error *render_svg(FILE *out, const struct profile *profile)
{
	draw(out, profile, NULL);
	return NULL;
}

void render_event_svg(FILE *out, const struct attribution *attribution)
{
	const struct profile *events = &attribution->events;
	AUTO_FREE char *name =
		text_printable(counter_name(events->recording, attribution->counter));
	draw(out, events, name);
}
