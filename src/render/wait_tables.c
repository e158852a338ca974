#include "render/wait_tables.h"

#include <string.h>

#include "analysis/profile/ranking.h"
#include "base/containers.h"
#include "render/phrases.h"
#include "render/wait_phrases.h"

#define MOST_NOTES 3	  /* of one sort, under one row */
#define SMALLEST_NOTE 0.1 /* of the row's time */
#define IDLE_ROWS 3
#define PATH_FACETS (BY_KIND | BY_PATH | WITH_SHARES)
#define OBJECT_COLUMNS 24 /* what is left of a plain screen beside the figures */

/* clang-format off */
#define LENGTH_COLUMNS \
	{ "SHARE", COLUMN_NUMBER }, { "TIME", COLUMN_NUMBER }, { "WAITS", COLUMN_NUMBER }, \
	{ "MEDIAN", COLUMN_NUMBER }, { "P99", COLUMN_NUMBER }, { "LONGEST", COLUMN_NUMBER }
/* clang-format on */

static void add_length_cells(const struct page *page, struct grid *grid, const struct row *row)
{
	struct lengths lengths = row_lengths(page->profile, row);
	bool is_measured = lengths_are_measured(page->profile);
	add_time_cells(grid, &row->times, page->whole_ns);
	grid_add_cell(grid, INK_PLAIN, "%s", figure_waits(row).text);
	grid_add_cell(grid, INK_PLAIN, "%s", is_measured ? figure_length(lengths.median).text : "");
	grid_add_cell(grid, INK_PLAIN, "%s", is_measured ? figure_length(lengths.p99).text : "");
	grid_add_cell(grid, INK_PLAIN, "%s", figure_length(lengths.longest).text);
}

static void explain_lengths(const struct page *page)
{
	const struct profile *profile = page->profile;
	if (!lengths_are_measured(profile))
		screen_paragraph(page->screen, INK_YELLOW,
				 "Waits were polled: counts and single lengths are rough, and "
				 "percentiles are unavailable. The bpf engine measures each wait.");
}

static void add_waker_note(const struct page *page, struct grid *grid, const struct row *row,
			   const struct waker_row *waker, bool with_path)
{
	const struct profile *profile = page->profile;
	if (waker_goes_without_saying(row, &waker->waker))
		return;
	struct site site = sites_find(&profile->sites, waker->waker.stack, STATE_BLOCKED);
	with_path &= site.frame && profile->dictionary->frames[site.frame].type != FRAME_MARKER;
	AUTO_FREE char *ending = describe_ending(profile, row, waker, !with_path);
	AUTO_FREE char *label = xasprintf("%s%s", ending, with_path ? ":" : "");
	AUTO_FREE char *path = with_path ? describe_path(page->screen, profile, site) : xstrdup("");
	grid_add_note(grid, label, path);
}

static void add_waker_notes(const struct page *page, struct grid *grid, const struct row *row,
			    size_t most, bool with_paths)
{
	AUTO_ARRAY struct waker_row *wakers =
		row_wakers(page->profile, row,
			   row->situation.state == STATE_BLOCKED ? WAKERS_BY_SITE : WAKERS_BY_NAME);
	for (size_t i = 0; i < MIN(arrlenu(wakers), most); i++) {
		if (wakers[i].ns < SMALLEST_NOTE * times_total_ns(&row->times))
			break;
		if (row->situation.state != STATE_BLOCKED)
			wakers[i].waker.stack = 0;
		add_waker_note(page, grid, row, &wakers[i], with_paths);
	}
}

void print_kinds(const struct page *page)
{
	AUTO_ROWS struct row *rows = profile_rows(page->profile, BY_KIND | WITH_SHARES);
	struct grid grid = { .columns = { LENGTH_COLUMNS, { "STATE", COLUMN_WORD } },
			     .footnote_column = 2 };
	for (size_t i = 0; i < MIN(arrlenu(rows), page->limit); i++) {
		grid_add_row(&grid);
		add_length_cells(page, &grid, &rows[i]);
		add_activity_cell(&grid, &rows[i].situation);
		if (rows[i].situation.state == STATE_RUNNABLE)
			add_waker_notes(page, &grid, &rows[i], MOST_NOTES, false);
	}
	print_section(page, "States and kinds of wait", &grid, arrlenu(rows));
	explain_lengths(page);
}

/* "network receive from fetch_reply mixed.c:71", for the lines that waited longest. */
static void add_site_notes(const struct page *page, struct grid *grid, const struct row *row)
{
	const struct dictionary *dictionary = page->profile->dictionary;
	AUTO_ARRAY struct row *sites = split_row(page->profile, row, BY_SITE);
	const char *operation = dictionary_text(dictionary, row->situation.operation);
	double whole_ns = times_total_ns(&row->times);
	for (size_t i = 0; i < MIN(arrlenu(sites), MOST_NOTES); i++) {
		double ns = times_total_ns(&sites[i].times);
		if (i && ns < SMALLEST_NOTE * whole_ns)
			break;
		struct figure share = figure_of("%s ", figure_percent(ns, whole_ns).text);
		AUTO_FREE char *name = site_name(page->profile, &sites[i]);
		AUTO_FREE char *brief =
			screen_fit(page->screen, name, page->screen->width / 2, false);
		AUTO_FREE char *location = frame_location(dictionary, sites[i].site.frame);
		AUTO_FREE char *label =
			xasprintf("%s%s%s%s in", arrlen(sites) > 1 ? share.text : "",
				  activity_name(&row->situation), *operation ? " " : "", operation);
		AUTO_FREE char *place = xasprintf("%s%s%s", brief, *location ? "  " : "", location);
		grid_add_note(grid, label, place);
	}
}

void print_objects(const struct page *page)
{
	AUTO_ROWS struct row *rows =
		profile_rows(page->profile, BY_KIND | BY_OBJECT | BY_OPERATION | WITH_SHARES);
	struct grid grid = { .columns = { LENGTH_COLUMNS, { "OBJECT", COLUMN_DETAIL } },
			     .footnote_column = 2 };
	size_t count = 0;
	array_each(row, rows) {
		if (row->situation.state != STATE_BLOCKED || count++ >= page->limit)
			continue;
		const char *object =
			dictionary_text(page->profile->dictionary, row->situation.object);
		int room = OBJECT_COLUMNS + page->screen->width - PLAIN_WIDTH;
		AUTO_FREE char *brief = screen_fit(page->screen, object, room, true);
		grid_add_row(&grid);
		add_length_cells(page, &grid, row);
		grid_add_cell(&grid, *object ? INK_BLUE : INK_FAINT, "%s",
			      *object				  ? brief
			      : row->situation.kind == KIND_SLEEP ? "none"
								  : "unavailable");
		if (text_columns(object) > room)
			grid_add_note(&grid, "", object);
		add_site_notes(page, &grid, row);
		add_waker_notes(page, &grid, row, 1, false);
	}
	print_section(page, "What was waited for", &grid, count);
	explain_lengths(page);
}

static void add_lengths_note(const struct page *page, struct grid *grid, const struct row *row)
{
	struct lengths lengths = row_lengths(page->profile, row);
	if (lengths.longest.ns <= 0)
		return;
	AUTO_FREE char *note =
		row->waits == 1 ? xasprintf("1 wait of %s", figure_length(lengths.longest).text)
		: lengths.median.ns > 0
			? xasprintf("%s waits: median %s, p99 %s, longest %s",
				    figure_waits(row).text, figure_length(lengths.median).text,
				    figure_length(lengths.p99).text,
				    figure_length(lengths.longest).text)
			: xasprintf("%s waits: longest %s", figure_waits(row).text,
				    figure_length(lengths.longest).text);
	grid_add_note(grid, note, "");
}

static void add_path_note(const struct page *page, struct grid *grid, const struct row *row)
{
	AUTO_FREE char *path = describe_path(page->screen, page->profile, row->site);
	if (strstr(path, " > "))
		grid_add_note(grid, "", path);
}

static void print_paths_of(const struct page *page, const char *title, const struct row *rows,
			   bool in_full)
{
	const struct profile *profile = page->profile;
	struct grid grid = { .columns = { { "SHARE", COLUMN_NUMBER },
					  { "TIME", COLUMN_NUMBER },
					  { "STATE", COLUMN_WORD },
					  { "FUNCTION", COLUMN_NAME },
					  { "LINE", COLUMN_DETAIL },
					  { "THREAD", COLUMN_NAME } },
			     .footnote_column = 2 };
	for (size_t i = 0; i < MIN(arrlenu(rows), page->limit); i++) {
		const struct row *row = &rows[i];
		grid_add_row(&grid);
		add_time_cells(&grid, &row->times, page->whole_ns);
		add_activity_cell(&grid, &row->situation);
		add_site_cells(&grid, profile, row);
		/* A server's sums do not say how many threads they are of. */
		const char *unit =
			!recording_has(profile->recording, HAS_SAMPLES) ? "rows" : "threads";
		grid_add_cell(&grid, INK_PLAIN, "%s",
			      row->threads > 1 ? figure_count(row->threads, "", unit).text
					       : thread_name(profile, row->situation.thread));
		add_path_note(page, &grid, row);
		AUTO_FREE char *objects = describe_objects(page->screen, profile, row);
		if (*objects)
			grid_add_note(&grid, "for", objects);
		add_waker_notes(page, &grid, row, in_full ? MOST_NOTES : 1, true);
		if (in_full)
			add_lengths_note(page, &grid, row);
	}
	print_section(page, title, &grid, arrlenu(rows));
}

void print_paths(const struct page *page)
{
	AUTO_ROWS struct row *rows = profile_rows(page->profile, PATH_FACETS);
	print_paths_of(page, "Call paths", rows, true);
	explain_lengths(page);
}

void print_brief_paths(const struct page *page)
{
	struct row telling = { 0 }, idle = { 0 };
	set_idle_apart(page->profile, &telling, &idle);
	AUTO_ROWS struct row *rows = split_row(page->profile, &telling, PATH_FACETS);
	AUTO_ROWS struct row *idle_rows = split_row(page->profile, &idle, PATH_FACETS);
	arrfree(telling.shares);
	arrfree(idle.shares);
	print_paths_of(page, "Call paths", rows, false);
	struct page aside = *page;
	aside.limit = page->limit == SIZE_MAX ? SIZE_MAX : MIN(page->limit, IDLE_ROWS);
	if (idle_rows)
		print_paths_of(&aside, "Where the less busy threads wait", idle_rows, false);
}

static void add_long_wait(const struct page *page, struct grid *grid, const struct long_wait *wait)
{
	const struct profile *profile = page->profile;
	const struct sample *sample = &wait->sample;
	struct row row = share_row(profile, wait->share);
	grid_add_row(grid);
	struct length length = { sample->duration_ns, !lengths_are_measured(profile),
				 sample_is_partial(sample) };
	grid_add_cell(grid, INK_BOLD, "%s", figure_length(length).text);
	grid_add_cell(
		grid, INK_PLAIN, "%s",
		figure_time_of_day(recording_realtime_ns(profile->recording, sample->start_ns))
			.text);
	add_activity_cell(grid, &row.situation);
	add_site_cells(grid, profile, &row);
	grid_add_cell(grid, INK_FAINT, "%u", profile->dictionary->threads[sample->thread].tid);
	grid_add_cell(grid, INK_PLAIN, "%s", thread_name(profile, sample->thread));
	add_path_note(page, grid, &row);

	const char *operation = dictionary_text(profile->dictionary, row.situation.operation);
	AUTO_FREE char *object =
		xasprintf("%s%s%s", dictionary_text(profile->dictionary, row.situation.object),
			  *operation ? ", " : "", operation);
	if (row.situation.object)
		grid_add_note(grid, "for", object);
	struct waker_row waker = { .waker = sample->waker, .is_one_thread = true };
	if (sample->waker.type)
		add_waker_note(page, grid, &row, &waker, true);
}

void print_longest(const struct page *page, const struct longest *longest)
{
	struct grid grid = { .columns = { { "LENGTH", COLUMN_NUMBER },
					  { "BEGAN", COLUMN_WORD },
					  { "STATE", COLUMN_WORD },
					  { "FUNCTION", COLUMN_NAME },
					  { "LINE", COLUMN_DETAIL },
					  { "TID", COLUMN_NUMBER },
					  { "THREAD", COLUMN_NAME } },
			     .footnote_column = 1 };
	array_each(wait, longest->waits)
		add_long_wait(page, &grid, wait);
	print_section(page, "Longest waits", &grid, arrlenu(longest->waits));
	if (longest->idle_waits)
		screen_paragraph(
			page->screen, INK_PLAIN,
			"Left out: %s that waited throughout. --state blocked shows all.",
			figure_count(longest->idle_waits, "idle thread", "idle threads").text);
	explain_lengths(page);
}
