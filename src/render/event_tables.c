#include "render/event_tables.h"

#include "analysis/profile/functions.h"
#include "base/containers.h"
#include "render/counter_notes.h"
#include "render/counter_tables.h"
#include "render/phrases.h"
#include "render/report.h"
#include "render/wait_phrases.h"

static struct figure figure_part(const struct attribution *attribution, double events)
{
	return events > 0 ? figure_amount(attribution->events.recording, attribution->counter,
					  (struct amount){ events, AMOUNT_ESTIMATED })
			  : figure_of("-");
}

static void add_event_row(struct grid *grid, const struct attribution *attribution,
			  const struct times *times)
{
	double whole = times_events(&attribution->events.times);
	grid_add_row(grid);
	grid_add_cell(grid, INK_BOLD, "%s", figure_percent(times_events(times), whole).text);
	grid_add_cell(grid, INK_PLAIN, "%s", figure_part(attribution, times_events(times)).text);
}

static const char *event_name(const struct attribution *attribution)
{
	return counter_name(attribution->events.recording, attribution->counter);
}

/* "12,345 page-faults, 3% of them with no stack". */
static char *describe_total(const struct attribution *attribution)
{
	struct figure total = figure_amount(attribution->events.recording, attribution->counter,
					    attribution->total);
	if (attribution->stackless <= 0)
		return xasprintf("%s %s", total.text, event_name(attribution));
	double whole = MAX(attribution->total.value, attribution->stackless);
	return xasprintf("%s %s, %s of them with no stack", total.text, event_name(attribution),
			 figure_percent(attribution->stackless, whole).text);
}

static void add_anchor(struct grid *grid, const struct profile *profile, struct site site)
{
	string_id function = profile->dictionary->frames[site.anchor].function;
	AUTO_FREE char *note =
		xasprintf("under %s", dictionary_text(profile->dictionary, function));
	if (site.anchor)
		grid_add_footnote(grid, note);
}

void print_event_sites(const struct screen *screen, const struct profile *profile, size_t limit)
{
	int64_t counter = first_sampled_counter(profile);
	if (counter < 0)
		return;
	AUTO(attribution_deinit) struct attribution attribution;
	attribution_init(&attribution, profile, counter);
	AUTO_ARRAY struct row *rows = profile_rows(&attribution.events, BY_SITE);
	if (!rows)
		return;
	AUTO(grid_deinit)
	struct grid grid = { .columns = { { .type = COLUMN_NUMBER },
					  { .type = COLUMN_NUMBER },
					  { .type = COLUMN_NAME },
					  { .type = COLUMN_DETAIL } },
			     .footnote_column = 2,
			     .footnotes_beside = true };
	for (size_t i = 0; i < MIN(arrlenu(rows), limit); i++) {
		add_event_row(&grid, &attribution, &rows[i].times);
		add_site_cells(&grid, profile, &rows[i]);
		add_anchor(&grid, profile, rows[i].site);
	}
	AUTO_FREE char *total = describe_total(&attribution);
	fputc('\n', screen->out);
	screen_paragraph(screen, INK_BOLD, "%s %s:",
			 profile->filter->functions ? "What the filter selects of"
						    : "Functions behind the",
			 total);
	grid_print(&grid, screen);
}

static void print_functions(const struct page *page, const struct attribution *attribution)
{
	AUTO_ARRAY struct function_row *rows = profile_functions(page->profile);
	size_t count = keep_telling_functions(page->profile, rows, page->limit);
	struct grid grid = { .columns = { { "SHARE", COLUMN_NUMBER },
					  { "TOTAL", COLUMN_NUMBER },
					  { "SELF", COLUMN_NUMBER },
					  { "FUNCTION", COLUMN_NAME } } };
	array_each(row, rows) {
		AUTO_FREE char *name = function_name(page->profile->dictionary, row->function);
		add_event_row(&grid, attribution, &row->times);
		grid_add_cell(&grid, INK_PLAIN, "%s", figure_part(attribution, row->self_ns).text);
		grid_add_cell(&grid, INK_PLAIN, "%s", name);
	}
	print_section(page, "Functions", &grid, count);
}

static void print_paths(const struct page *page, const struct attribution *attribution)
{
	AUTO_ARRAY struct row *rows = profile_rows(page->profile, BY_PATH);
	struct grid grid = { .columns = { { "SHARE", COLUMN_NUMBER },
					  { "EVENTS", COLUMN_NUMBER },
					  { "FUNCTION", COLUMN_NAME },
					  { "", COLUMN_DETAIL } },
			     .footnote_column = 2 };
	for (size_t i = 0; i < MIN(arrlenu(rows), page->limit); i++) {
		AUTO_FREE char *path = describe_path(page->screen, page->profile, rows[i].site);
		add_event_row(&grid, attribution, &rows[i].times);
		add_site_cells(&grid, page->profile, &rows[i]);
		if (*path)
			grid_add_footnote(&grid, path);
	}
	print_section(page, "Call paths", &grid, arrlenu(rows));
}

void render_event_text(const struct screen *screen, const struct profile *profile,
		       const struct attribution *attribution, enum report_key key, size_t limit)
{
	struct page page = { .screen = screen, .profile = &attribution->events, .limit = limit };
	AUTO_FREE char *total = describe_total(attribution);
	print_headline(screen, profile, "");
	screen_paragraph(screen, INK_PLAIN, "In all, %s.", total);
	if (profile->filter->functions)
		screen_paragraph(
			screen, INK_PLAIN, "Of those with a stack, the filter selects %s.",
			page.profile->shares
				? figure_part(attribution, times_events(&page.profile->times)).text
				: "none");
	if (key != REPORT_BY_FUNCTION)
		print_paths(&page, attribution);
	if (key != REPORT_BY_STACK)
		print_functions(&page, attribution);
	print_notes_on(screen, profile_counts(profile), attribution->counter);
}
