#include <string.h>

#include "analysis/functions.h"
#include "analysis/processes.h"
#include "base/containers.h"
#include "render/caveats.h"
#include "render/figures.h"
#include "render/phrases.h"
#include "render/report.h"

struct page {
	const struct screen *screen;
	const struct profile *profile;
	size_t limit;
	double whole_ns;
};

static void print_section(const struct page *page, const char *title, struct grid *grid,
			  size_t rows)
{
	fputc('\n', page->screen->out);
	if (rows > page->limit)
		screen_paragraph(page->screen, INK_BOLD, "%s (%zu of %zu; --limit 0 shows all)",
				 title, page->limit, rows);
	else
		screen_paragraph(page->screen, INK_BOLD, "%s%s", title, rows ? "" : ": none");
	grid_print(grid, page->screen);
	grid_deinit(grid);
}

static void add_part_cell(struct grid *grid, double ns)
{
	grid_add_cell(grid, INK_PLAIN, "%s", ns > 0 ? figure_time(ns).text : "-");
}

static void add_state_cells(const struct page *page, struct grid *grid, const struct times *times)
{
	for (int state = 0; state < STATE_COUNT; state++) {
		if (mask_takes(page->profile->filter->states, state))
			add_part_cell(grid, times->state_ns[state]);
		else
			grid_add_cell(grid, INK_PLAIN, "%s", "");
	}
}

static void add_wall_cells(const struct page *page, struct grid *grid, const struct times *times)
{
	grid_add_cell(grid, INK_PLAIN, "%s",
		      figure_estimate(times_total_ns(times), times->estimated_ns).text);
	add_state_cells(page, grid, times);
}

/* clang-format off */
#define STATE_COLUMNS \
	{ "RUNNING", COLUMN_NUMBER }, { "RUNNABLE", COLUMN_NUMBER }, { "BLOCKED", COLUMN_NUMBER }
/* clang-format on */

/* With the id that its container knows it by, if that is another. */
static void add_id_cell(struct grid *grid, uint32_t id, uint32_t in_namespace)
{
	if (in_namespace && in_namespace != id)
		grid_add_cell(grid, INK_FAINT, "%u (%u)", id, in_namespace);
	else
		grid_add_cell(grid, INK_FAINT, "%u", id);
}

static void print_threads(const struct page *page)
{
	const struct profile *profile = page->profile;
	struct grid grid = { .columns = { { "TID", COLUMN_NUMBER },
					  { "TOTAL", COLUMN_NUMBER },
					  STATE_COLUMNS,
					  { "SWITCHES", COLUMN_NUMBER },
					  { "THREAD", COLUMN_NAME } } };
	for (size_t i = 0; i < MIN(arrlenu(profile->threads), page->limit); i++) {
		const struct thread_profile *thread = &profile->threads[i];
		grid_add_row(&grid);
		const struct thread *entry = &profile->dictionary->threads[thread->id];
		add_id_cell(&grid, entry->tid, entry->ns_tid);
		add_wall_cells(page, &grid, &thread->times);
		grid_add_cell(&grid, INK_PLAIN, "%.0f", thread->switches);
		grid_add_cell(&grid, INK_PLAIN, "%s", thread_name(profile, thread->id));
	}
	print_section(page, "Threads, busiest first", &grid, arrlenu(profile->threads));
}

static void print_processes(const struct page *page)
{
	const struct dictionary *dictionary = page->profile->dictionary;
	AUTO_ARRAY struct process_row *rows = profile_processes(page->profile);
	struct grid grid = { .columns = { { "PID", COLUMN_NUMBER },
					  { "TOTAL", COLUMN_NUMBER },
					  STATE_COLUMNS,
					  { "COMMAND", COLUMN_NAME } } };
	for (size_t i = 0; i < MIN(arrlenu(rows), page->limit); i++) {
		AUTO_FREE char *label = process_label(dictionary, rows[i].id);
		grid_add_row(&grid);
		const struct process *process = &dictionary->processes[rows[i].id];
		add_id_cell(&grid, process->pid, process->ns_pid);
		add_wall_cells(page, &grid, &rows[i].times);
		grid_add_cell(&grid, INK_PLAIN, "%s", label);
	}
	print_section(page, "Processes, busiest first", &grid, arrlenu(rows));
}

/* The innermost frames of the row's path that could fit, down to the program's outermost. */
static char *describe_path(const struct page *page, const struct row *row)
{
	const struct profile *profile = page->profile;
	const struct dictionary *dictionary = profile->dictionary;
	AUTO_ARRAY frame_id *frames = dictionary_list_frames(dictionary, row->site.path);
	size_t first = 0, depth = arrlenu(frames);
	while (first < depth && !row->site.end &&
	       profile->sites.owners[frames[first]] == OWNER_RUNTIME)
		first++;
	char *path = xstrdup("");
	for (size_t i = depth; i > (first < depth ? first : 0); i--) {
		if (text_columns(path) > page->screen->width)
			break;
		AUTO_FREE char *inner = path;
		AUTO_FREE char *name = function_name(
			dictionary, frame_function(&dictionary->frames[frames[i - 1]]));
		AUTO_FREE char *brief =
			screen_fit(page->screen, name, page->screen->width / 2, false);
		path = xasprintf("%s%s%s", brief, *inner ? " > " : "", inner);
	}
	return path;
}

static void print_paths(const struct page *page)
{
	AUTO_ARRAY struct row *rows = profile_rows(page->profile, BY_KIND | BY_PATH);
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
		add_activity_cell(&grid, &row->origin);
		add_site_cells(&grid, page->profile, row);
		grid_add_cell(&grid, INK_PLAIN, "%s",
			      row->threads > 1 ? figure_count(row->threads, "", "threads").text
					       : thread_name(page->profile, row->origin.thread));
		AUTO_FREE char *path = describe_path(page, row);
		if (strstr(path, " > "))
			grid_add_footnote(&grid, path);
	}
	print_section(page, "Call paths", &grid, arrlenu(rows));
}

static void add_name_cell(const struct page *page, struct grid *grid, function_id function,
			  const char *for_none)
{
	AUTO_FREE char *name = function_name(page->profile->dictionary, function);
	grid_add_cell(grid, INK_PLAIN, "%s", function ? name : for_none);
}

static void print_functions(const struct page *page)
{
	AUTO_ARRAY struct function_row *rows = profile_functions(page->profile);
	size_t count = keep_telling_functions(page->profile, rows, page->limit);
	struct grid grid = { .columns = { { "SHARE", COLUMN_NUMBER },
					  { "TOTAL", COLUMN_NUMBER },
					  { "SELF", COLUMN_NUMBER },
					  STATE_COLUMNS,
					  { "FUNCTION", COLUMN_NAME } } };
	array_each(row, rows) {
		grid_add_row(&grid);
		add_time_cells(&grid, &row->times, page->whole_ns);
		add_part_cell(&grid, row->self_ns);
		add_state_cells(page, &grid, &row->times);
		add_name_cell(page, &grid, row->function, "");
	}
	print_section(page, "Functions", &grid, count);
}

static void print_neighbours(const struct page *page, const char *title,
			     const struct function_row *rows, const char *for_none)
{
	struct grid grid = { .columns = { { "SHARE", COLUMN_NUMBER },
					  { "TIME", COLUMN_NUMBER },
					  STATE_COLUMNS,
					  { "FUNCTION", COLUMN_NAME } } };
	for (size_t i = 0; i < MIN(arrlenu(rows), page->limit); i++) {
		grid_add_row(&grid);
		add_time_cells(&grid, &rows[i].times, page->whole_ns);
		add_state_cells(page, &grid, &rows[i].times);
		add_name_cell(page, &grid, rows[i].function, for_none);
	}
	print_section(page, title, &grid, arrlenu(rows));
}

static void print_kinds_or_objects(const struct page *page, const char *title, unsigned facets)
{
	AUTO_ARRAY struct row *rows = profile_rows(page->profile, facets);
	struct grid grid = { .columns = { { "SHARE", COLUMN_NUMBER },
					  { "TIME", COLUMN_NUMBER },
					  { "WAITS", COLUMN_NUMBER },
					  { "STATE", COLUMN_WORD },
					  { "OBJECT", COLUMN_NAME } } };
	size_t count = 0;
	array_each(row, rows) {
		if (((facets & BY_OBJECT) && row->origin.state != STATE_BLOCKED) ||
		    count++ >= page->limit)
			continue;
		grid_add_row(&grid);
		add_time_cells(&grid, &row->times, page->whole_ns);
		grid_add_cell(&grid, INK_PLAIN, row->waits > 0 ? "%s%.0f" : "-",
			      row->times.estimated_ns > 0 ? "~" : "", MAX(row->waits, 1));
		add_activity_cell(&grid, &row->origin);
		const char *object = dictionary_text(page->profile->dictionary, row->origin.object);
		if (facets & BY_OBJECT)
			grid_add_cell(&grid, INK_PLAIN, "%s",
				      *object ? object : "unavailable: not recorded");
	}
	print_section(page, title, &grid, count);
}

static void print_kinds(const struct page *page)
{
	print_kinds_or_objects(page, "States and kinds of wait", BY_KIND);
}

static void print_objects(const struct page *page)
{
	print_kinds_or_objects(page, "What was waited for", BY_KIND | BY_OBJECT);
}

static void print_overview(const struct page *page)
{
	print_threads(page);
	print_paths(page);
	if (!page->profile->filter->functions) {
		print_functions(page);
		return;
	}
	AUTO_ARRAY struct function_row *callers = profile_callers(page->profile);
	AUTO_ARRAY struct function_row *callees = profile_callees(page->profile);
	print_neighbours(page, "Callers", callers, "[root]");
	print_neighbours(page, "Callees", callees, "[self]");
}

void render_text(const struct screen *screen, const struct profile *profile, enum report_key key,
		 size_t limit)
{
	static void (*const printers[REPORT_KEY_COUNT])(const struct page *) = {
		[REPORT_OVERVIEW] = print_overview,    [REPORT_BY_THREAD] = print_threads,
		[REPORT_BY_PROCESS] = print_processes, [REPORT_BY_FUNCTION] = print_functions,
		[REPORT_BY_STACK] = print_paths,       [REPORT_BY_KIND] = print_kinds,
		[REPORT_BY_OBJECT] = print_objects,
	};
	struct page page = { screen, profile, limit, times_total_ns(&profile->times) };
	print_headline(screen, profile, "");
	if (profile->threads) {
		AUTO_FREE char *states = describe_states(&profile->times);
		screen_paragraph(screen, INK_PLAIN, "%s %s: %s.",
				 filter_is_set(profile->filter) ? "The filter selects"
								: "Thread time is",
				 figure_time(page.whole_ns).text, states);
		printers[key](&page);
	}
	print_caveats(screen, profile, true);
}
