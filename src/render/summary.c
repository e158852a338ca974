#include "render/summary.h"

#include <string.h>

#include "base/containers.h"
#include "render/caveats.h"
#include "render/counter_tables.h"
#include "render/event_tables.h"
#include "render/figures.h"
#include "render/findings.h"
#include "render/others.h"
#include "render/phrases.h"
#include "render/wait_phrases.h"

#define FOOTNOTE_COLUMNS 50

static void add_footnote(struct grid *grid, const struct screen *screen,
			 const struct profile *profile, const struct row *row)
{
	AUTO_FREE char *objects = describe_objects(screen, profile, row);
	AUTO_FREE char *aside = describe_aside(profile, row, objects);
	if (*objects && row->site.anchor && text_columns(aside) > FOOTNOTE_COLUMNS) {
		grid_add_footnote(grid, aside + strlen(objects) + strlen(", "));
		grid_add_note(grid, "", objects);
	} else if (*aside) {
		grid_add_footnote(grid, aside);
	}
}

static void add_ending(struct grid *grid, const struct line *line)
{
	AUTO_FREE char *label = xasprintf("%s%s", line->ending, line->meanwhile ? "," : "");
	grid_add_note(grid, label, line->meanwhile ?: "");
}

static void print_rows(const struct screen *screen, const struct profile *profile,
		       const struct panel *panel)
{
	AUTO(grid_deinit)
	struct grid grid = { .columns = { { .type = COLUMN_NUMBER },
					  { .type = COLUMN_NUMBER },
					  { .type = COLUMN_WORD },
					  { .type = COLUMN_NAME },
					  { .type = COLUMN_DETAIL } },
			     .footnote_column = 3,
			     .footnotes_beside = true };
	double whole_ns = times_total_ns(&panel->group->times);
	array_each(line, panel->lines) {
		grid_add_row(&grid);
		add_time_cells(&grid, &line->row->times, whole_ns);
		add_activity_cell(&grid, &line->row->situation);
		add_site_cells(&grid, profile, line->row);
		add_footnote(&grid, screen, profile, line->row);
		if (line->ending)
			add_ending(&grid, line);
	}
	struct times rest = { 0 };
	for (size_t i = arrlenu(panel->lines); i < arrlenu(panel->rows); i++)
		times_add(&rest, &panel->rows[i].times);
	if (panel->room.has_rest && times_total_ns(&rest) >= SMALLEST_ROW * whole_ns) {
		grid_add_row(&grid);
		add_time_cells(&grid, &rest, whole_ns);
		grid_add_cell(&grid, INK_PLAIN, "%s", "");
		grid_add_cell(&grid, INK_FAINT, "(%zu more)",
			      arrlenu(panel->rows) - arrlenu(panel->lines));
	}
	grid_print(&grid, screen);
}

static void print_processes(const struct screen *screen, const struct profile *profile,
			    const struct process_row *processes, double whole_ns, size_t most)
{
	AUTO(grid_deinit)
	struct grid grid = { .columns = { { .type = COLUMN_NUMBER },
					  { .type = COLUMN_NUMBER },
					  { .type = COLUMN_NAME } } };
	for (size_t i = 0; i < MIN(arrlenu(processes), most); i++) {
		AUTO_FREE char *label = process_label(profile->dictionary, processes[i].id);
		grid_add_row(&grid);
		add_time_cells(&grid, &processes[i].times, whole_ns);
		const char *host =
			process_host(profile, &profile->dictionary->processes[processes[i].id]);
		grid_add_cell(&grid, INK_PLAIN, "%s%s%s", label, *host ? " on " : "", host);
	}
	grid_print(&grid, screen);
	fputc('\n', screen->out);
}

static void print_panel(const struct screen *screen, const struct profile *profile,
			const struct panel *panel)
{
	const struct thread_group *group = panel->group;
	AUTO_FREE char *states = describe_states(&group->times);
	AUTO_FREE char *name =
		screen_fit(screen, panel->name, screen->width - text_columns(states) - 2, false);
	fputc('\n', screen->out);
	screen_write(screen, INK_BOLD, name);
	fprintf(screen->out, ": %s\n", states);
	if (panel->room.is_alone) {
		print_cpu_holders(screen, profile, group->threads, arrlenu(group->threads));
		fputc('\n', screen->out);
	}
	if (panel->listed_processes)
		print_processes(screen, profile, panel->processes, times_total_ns(&group->times),
				panel->listed_processes);
	print_rows(screen, profile, panel);
}

struct error *render_summary(const struct screen *screen, const struct profile *profile,
			     const char *saved, const char *next)
{
	AUTO(findings_deinit) struct findings findings;
	TRY(findings_init(&findings, profile, FINDINGS_FOR_A_SCREEN));

	print_headline(screen, profile, saved);
	AUTO_FREE char *incomplete = describe_incomplete(profile->recording);
	if (incomplete)
		screen_paragraph(screen, INK_YELLOW, "The recording %s.", incomplete);
	if (!findings.is_alone)
		print_cpu_holders(screen, profile, findings.telling, arrlenu(findings.telling));
	array_each(panel, findings.panels)
		print_panel(screen, profile, panel);
	print_counts_briefly(screen, profile);
	print_event_sites(screen, profile, MOST_EVENT_SITES);
	print_caveats(screen, profile, false);
	if (!profile->threads)
		return NULL;
	fputc('\n', screen->out);
	print_others(screen, profile, &findings.ranking);
	/* Left unbroken, so that it can be pasted. */
	AUTO_FREE char *command = screen_fit(screen, next, INT_MAX, false);
	fprintf(screen->out, "Next: %s\n", command);
	return NULL;
}
