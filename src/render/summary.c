#include "render/summary.h"

#include <string.h>

#include "analysis/digest.h"
#include "analysis/processes.h"
#include "base/containers.h"
#include "render/caveats.h"
#include "render/figures.h"
#include "render/phrases.h"

/* The rows of each group, by the number of groups, so that all of them fit one screen. */
static const size_t rows_for_groups[] = { 0, 10, 6, 4, 3 };
#define SMALLEST_ROW 0.01
#define MOST_PROCESSES 5
#define MOST_NAMES 3
#define LONGEST_LABEL 26

static const char *frame_name(const struct profile *profile, frame_id id)
{
	return dictionary_text(profile->dictionary, profile->dictionary->frames[id].function);
}

static void add_row(struct grid *grid, const struct profile *profile, const struct row *row,
		    double whole_ns)
{
	grid_add_row(grid);
	add_time_cells(grid, &row->times, whole_ns);
	add_activity_cell(grid, &row->origin);
	add_site_cells(grid, profile, row);
	const struct site *site = &row->site;
	const char *object = dictionary_text(profile->dictionary, row->origin.object);
	AUTO_FREE char *what = *object || !site->callee
				       ? xstrdup(object)
				       : xasprintf("in %s", frame_name(profile, site->callee));
	AUTO_FREE char *aside = site->anchor ? xasprintf("%s%sunder %s", what, *what ? ", " : "",
							 frame_name(profile, site->anchor))
					     : xstrdup(what);
	if (*aside)
		grid_add_footnote(grid, aside);
}

static void print_rows(const struct screen *screen, const struct profile *profile,
		       const struct thread_group *group, size_t most)
{
	AUTO_ARRAY struct row *rows = sum_rows(profile, group->threads, arrlenu(group->threads),
					       BY_KIND | BY_OBJECT | BY_SITE);
	AUTO(grid_deinit)
	struct grid grid = { .columns = { { .type = COLUMN_NUMBER },
					  { .type = COLUMN_NUMBER },
					  { .type = COLUMN_WORD },
					  { .type = COLUMN_NAME },
					  { .type = COLUMN_DETAIL } },
			     .footnote_column = 3,
			     .footnotes_beside = true };
	double whole_ns = times_total_ns(&group->times);
	struct times rest = { 0 };
	size_t shown = 0;
	array_each(row, rows) {
		bool matters = shown < 3 || times_total_ns(&row->times) >= SMALLEST_ROW * whole_ns;
		if (shown < most && matters) {
			add_row(&grid, profile, row, whole_ns);
			shown++;
		} else {
			times_add(&rest, &row->times);
		}
	}
	if (times_total_ns(&rest) >= SMALLEST_ROW * whole_ns) {
		grid_add_row(&grid);
		add_time_cells(&grid, &rest, whole_ns);
		grid_add_cell(&grid, INK_PLAIN, "%s", "");
		grid_add_cell(&grid, INK_FAINT, "(%zu more)", arrlenu(rows) - shown);
	}
	grid_print(&grid, screen);
}

static int compare_lengths(const void *left, const void *right)
{
	const struct process_row *a = left, *b = right;
	return COMPARE(times_total_ns(&b->times), times_total_ns(&a->times));
}

static bool labels_differ(const struct profile *profile, const struct process_row *processes)
{
	AUTO_FREE char *first = process_label(profile->dictionary, processes[0].id);
	array_each(process, processes) {
		AUTO_FREE char *label = process_label(profile->dictionary, process->id);
		if (strcmp(label, first) != 0)
			return true;
	}
	return false;
}

static void print_processes(const struct screen *screen, const struct profile *profile,
			    struct process_row *processes, double whole_ns, size_t most)
{
	AUTO(grid_deinit)
	struct grid grid = { .columns = { { .type = COLUMN_NUMBER },
					  { .type = COLUMN_NUMBER },
					  { .type = COLUMN_NAME } } };
	array_sort(processes, compare_lengths);
	for (size_t i = 0; i < MIN(arrlenu(processes), most); i++) {
		AUTO_FREE char *label = process_label(profile->dictionary, processes[i].id);
		grid_add_row(&grid);
		add_time_cells(&grid, &processes[i].times, whole_ns);
		grid_add_cell(&grid, INK_PLAIN, "%s", label);
	}
	grid_print(&grid, screen);
	fputc('\n', screen->out);
}

static char *name_group(const struct profile *profile, const struct thread_group *group,
			const struct process_row *processes)
{
	size_t threads = arrlenu(group->threads);
	thread_id first = group->threads[0].id;
	if (group->is_main)
		return xstrdup("Main thread");
	if (threads > 1)
		return xasprintf(
			"%s (%s)", group->name,
			figure_count(threads, "",
				     threads == arrlenu(processes) ? "processes" : "threads")
				.text);
	if (profile->dictionary->threads[first].tid != thread_process(profile, first)->pid)
		return xasprintf("Thread %s", group->name);
	AUTO_FREE char *label = process_label(profile->dictionary, processes[0].id);
	bool is_better = strlen(label) <= LONGEST_LABEL && strstr(label, group->name);
	return xstrdup(is_better ? label : group->name);
}

static void print_group(const struct screen *screen, const struct profile *profile,
			const struct thread_group *group, size_t most_rows)
{
	AUTO_ARRAY struct process_row *processes =
		sum_processes(profile, group->threads, arrlenu(group->threads));
	AUTO_FREE char *states = describe_states(&group->times);
	AUTO_FREE char *whole_name = name_group(profile, group, processes);
	AUTO_FREE char *name =
		screen_fit(screen, whole_name, screen->width - text_columns(states) - 2, false);
	fputc('\n', screen->out);
	screen_write(screen, INK_BOLD, name);
	fprintf(screen->out, ": %s\n\n", states);
	if (arrlen(processes) > 1 && labels_differ(profile, processes)) {
		print_processes(screen, profile, processes, times_total_ns(&group->times),
				MIN(most_rows, MOST_PROCESSES));
		most_rows = MIN(most_rows, MOST_PROCESSES);
	}
	print_rows(screen, profile, group, most_rows);
}

static void print_others(const struct screen *screen, const struct digest *digest)
{
	AUTO_FREE char *names = xstrdup("");
	double threads = 0, wall_ns = 0, busy_ns = 0, running_ns = 0;
	for (size_t i = digest->telling; i < arrlenu(digest->groups); i++) {
		const struct thread_group *group = &digest->groups[i];
		threads += arrlen(group->threads);
		wall_ns += times_total_ns(&group->times);
		busy_ns += group->busy_ns;
		running_ns += group->times.state_ns[STATE_RUNNING];
		size_t place = i - digest->telling;
		if (place > MOST_NAMES)
			continue;
		AUTO_FREE char *before = names;
		names = xasprintf("%s%s%s", before, place ? ", " : "",
				  place < MOST_NAMES ? group->name : "...");
	}
	struct figure count = figure_count(threads, "more thread", "more threads");
	if (running_ns > 0)
		screen_paragraph(screen, INK_PLAIN, "%s (%s), %s%s running.", count.text, names,
				 busy_ns < 0.2 * wall_ns ? "mostly idle: " : "",
				 figure_time(running_ns).text);
	else if (threads > 0)
		screen_paragraph(screen, INK_PLAIN, "%s (%s), idle.", count.text, names);
}

void render_summary(const struct screen *screen, const struct profile *profile, const char *saved,
		    const char *next)
{
	print_headline(screen, profile, saved);
	AUTO_FREE char *incomplete = describe_incomplete(profile->recording);
	if (incomplete)
		screen_paragraph(screen, INK_YELLOW, "The recording %s.", incomplete);

	AUTO(digest_deinit) struct digest digest;
	digest_init(&digest, profile);
	for (size_t i = 0; i < digest.telling; i++)
		print_group(screen, profile, &digest.groups[i],
			    rows_for_groups[MIN(digest.telling, COUNT_OF(rows_for_groups) - 1)]);
	print_caveats(screen, profile, false);
	if (!profile->threads)
		return;
	fputc('\n', screen->out);
	print_others(screen, &digest);
	/* Left unbroken, so that it can be pasted. */
	AUTO_FREE char *command = screen_fit(screen, next, INT_MAX, false);
	fprintf(screen->out, "Next: %s\n", command);
}
