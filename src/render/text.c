#include "analysis/profile/functions.h"
#include "analysis/profile/processes.h"
#include "base/containers.h"
#include "render/caveats.h"
#include "render/counter_tables.h"
#include "render/event_tables.h"
#include "render/figures.h"
#include "render/phrases.h"
#include "render/report.h"
#include "render/wait_phrases.h"
#include "render/wait_tables.h"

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
	else if (id)
		grid_add_cell(grid, INK_FAINT, "%u", id);
	else
		grid_add_cell(grid, INK_FAINT, "-");
}

static void add_host_cell(struct grid *grid, const struct profile *profile,
			  const struct process *process)
{
	grid_add_cell(grid, INK_FAINT, "%s", process_host(profile, process));
}

static void print_threads(const struct page *page)
{
	const struct profile *profile = page->profile;
	struct grid grid = { .columns = { { "TID", COLUMN_NUMBER },
					  { "TOTAL", COLUMN_NUMBER },
					  STATE_COLUMNS,
					  { "SWITCHES", COLUMN_NUMBER },
					  { "THREAD", COLUMN_NAME },
					  { "HOST", COLUMN_NAME } } };
	for (size_t i = 0; i < MIN(arrlenu(profile->threads), page->limit); i++) {
		const struct thread_profile *thread = &profile->threads[i];
		grid_add_row(&grid);
		const struct thread *entry = &profile->dictionary->threads[thread->id];
		add_id_cell(&grid, entry->tid, entry->ns_tid);
		add_wall_cells(page, &grid, &thread->times);
		grid_add_cell(&grid, INK_PLAIN, "%.0f", thread->switches);
		grid_add_cell(&grid, INK_PLAIN, "%s", thread_name(profile, thread->id));
		add_host_cell(&grid, profile, thread_process(profile, thread->id));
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
					  { "COMMAND", COLUMN_NAME },
					  { "HOST", COLUMN_NAME } } };
	for (size_t i = 0; i < MIN(arrlenu(rows), page->limit); i++) {
		AUTO_FREE char *label = process_label(dictionary, rows[i].id);
		grid_add_row(&grid);
		const struct process *process = &dictionary->processes[rows[i].id];
		add_id_cell(&grid, process->pid, process->ns_pid);
		add_wall_cells(page, &grid, &rows[i].times);
		grid_add_cell(&grid, INK_PLAIN, "%s", label);
		add_host_cell(&grid, page->profile, process);
	}
	print_section(page, "Processes, busiest first", &grid, arrlenu(rows));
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

static void print_opening(const struct page *page)
{
	const struct profile *profile = page->profile;
	print_headline(page->screen, profile, "");
	if (!profile->threads)
		return;
	AUTO_FREE char *states = describe_states(&profile->times);
	screen_paragraph(page->screen, INK_PLAIN, "%s %s: %s.",
			 filter_is_set(profile->filter) ? "The filter selects" : "Thread time is",
			 figure_time(page->whole_ns).text, states);
	print_cpu_holders(page->screen, profile, profile->threads, arrlenu(profile->threads));
}

static void print_by_thread(const struct page *page)
{
	print_threads(page);
	print_thread_counts(page);
}

static void print_by_process(const struct page *page)
{
	print_processes(page);
	print_process_counts(page);
}

static void print_overview(const struct page *page)
{
	print_threads(page);
	print_count_totals(page);
	print_event_sites(page->screen, page->profile, page->limit);
	print_brief_paths(page);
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
		[REPORT_OVERVIEW] = print_overview,	[REPORT_BY_THREAD] = print_by_thread,
		[REPORT_BY_PROCESS] = print_by_process, [REPORT_BY_FUNCTION] = print_functions,
		[REPORT_BY_STACK] = print_paths,	[REPORT_BY_KIND] = print_kinds,
		[REPORT_BY_OBJECT] = print_objects,
	};
	struct page page = { screen, profile, limit, times_total_ns(&profile->times) };
	print_opening(&page);
	if (profile->threads)
		printers[key](&page);
	print_caveats(screen, profile, true);
}

void render_longest_text(const struct screen *screen, const struct profile *profile,
			 const struct longest *longest)
{
	struct page page = { screen, profile, SIZE_MAX, times_total_ns(&profile->times) };
	print_opening(&page);
	if (profile->threads)
		print_longest(&page, longest);
	print_caveats(screen, profile, true);
}
