#include "render/reports/summary.h"

#include <string.h>

#include "analysis/profile/tasks.h"
#include "base/containers.h"
#include "render/reports/counters.h"
#include "render/reports/events.h"
#include "render/reports/findings.h"
#include "render/reports/requests.h"
#include "render/reports/tables.h"
#include "render/text/caveats.h"
#include "render/text/stripped.h"

#define FOOTNOTE_COLUMNS 50
#define MOST_NAMES 3
#define LINES_UNDER_TASKS 4
#define OTHERS_COLUMNS 50 /* of the line, without the names */

static void add_footnote(struct table *table, const struct profile *profile, const struct row *row)
{
	AUTO_FREE char *objects = describe_objects(&table->screen, profile, row);
	AUTO_FREE char *aside = describe_aside(profile, row, objects);
	if (*objects && row->site.anchor && !anchor_leads(profile->dictionary, row->site) &&
	    text_columns(aside) > FOOTNOTE_COLUMNS) {
		table_footnote(table, aside + strlen(objects) + strlen(", "));
		table_note(table, "", objects);
	} else {
		table_footnote(table, aside);
	}
}

static void add_ending(struct table *table, const struct line *line)
{
	AUTO_FREE char *label = xasprintf("%s%s", line->ending, line->meanwhile ? "," : "");
	table_note(table, label, line->meanwhile ?: "");
}

/* One for all idle waits, named after the place that has most of them. */
static void add_idle_row(struct table *table, const struct profile *profile,
			 const struct panel *panel)
{
	struct times times = { 0 };
	for (size_t i = panel->busy_rows; i < arrlenu(panel->rows); i++)
		times_add(&times, &panel->rows[i].times);
	table_row(table);
	put_time(table, "seconds", &times, panel->whole_ns);
	table_text(table, "activity", INK_FAINT, "idle");
	if (times_total_ns(&panel->idle->times) < MOST_OF_IT * panel->idle_ns) {
		table_text(table, "function", INK_FAINT, "(%zu places)",
			   arrlenu(panel->rows) - panel->busy_rows);
		return;
	}
	put_line(table, profile, panel->idle);
	AUTO_FREE char *aside = describe_aside(profile, panel->idle, "");
	if (panel->idle->directions)
		add_footnote(table, profile, panel->idle);
	else
		table_footnote(table, aside);
}

static void print_rows(const struct screen *screen, const struct profile *profile,
		       const struct panel *panel)
{
	static const struct layout layout = {
		.columns = { NUMBER_COLUMN("share", NULL), NUMBER_COLUMN("seconds", NULL),
			     WORD_COLUMN("activity", NULL), NAME_COLUMN("function", NULL),
			     DETAIL_COLUMN("location", NULL) },
		.notes_under = "function",
		.footnotes_beside = true,
	};
	struct table table = table_begin(AS_TEXT, screen, &layout, SIZE_MAX);
	double whole_ns = panel->whole_ns;
	array_each(line, panel->lines) {
		table_row(&table);
		put_time(&table, "seconds", &line->row->times, whole_ns);
		put_activity(&table, line->row->situation.state, line->row->situation.kind, true);
		put_line(&table, profile, line->row);
		add_footnote(&table, profile, line->row);
		if (line->ending)
			add_ending(&table, line);
	}
	struct times rest = { 0 };
	for (size_t i = arrlenu(panel->lines); i < panel->busy_rows; i++)
		times_add(&rest, &panel->rows[i].times);
	if (panel->room.has_rest &&
	    times_total_ns(&rest) >= SMALLEST_ROW * (whole_ns - panel->idle_ns) &&
	    panel->busy_rows) {
		table_row(&table);
		put_time(&table, "seconds", &rest, whole_ns);
		table_text(&table, "function", INK_FAINT, "(%zu more)",
			   panel->busy_rows - arrlenu(panel->lines));
	}
	if (panel->idle && panel->idle_ns >= SMALLEST_ROW * whole_ns)
		add_idle_row(&table, profile, panel);
	table_end(&table);
}

static void print_processes(const struct screen *screen, const struct profile *profile,
			    const struct process_row *processes, double whole_ns, size_t most)
{
	static const struct layout layout = {
		.columns = { NUMBER_COLUMN("share", NULL), NUMBER_COLUMN("seconds", NULL),
			     NAME_COLUMN("label", NULL) },
	};
	struct table table = table_begin(AS_TEXT, screen, &layout, most);
	for (size_t i = 0; i < arrlenu(processes) && table_row(&table); i++) {
		AUTO_FREE char *label = process_label(profile->dictionary, processes[i].id);
		const char *host =
			process_host(profile, &profile->dictionary->processes[processes[i].id]);
		put_time(&table, "seconds", &processes[i].times, whole_ns);
		table_text(&table, "label", INK_PLAIN, "%s%s%s", label, *host ? " on " : "", host);
	}
	table_end(&table);
	fputc('\n', screen->out);
}

static void print_panel(const struct screen *screen, const struct profile *profile,
			const struct panel *panel)
{
	const struct thread_group *group = panel->group;
	AUTO_FREE char *states = describe_states(&group->times);
	AUTO_FREE char *runs = describe_runs(screen, arrlenu(group->threads), group->name);
	AUTO_FREE char *name = screen_fit(screen, panel->is_of_runs ? runs : panel->name,
					  screen->width - text_columns(states) - 2, false);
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

/* "250 pool-*, gc, ...", for the groups that have no rows. Those of one name count as one. */
static char *name_others(const struct ranking *ranking, int columns)
{
	struct name_count {
		char *key;
		size_t value;
	} *counts = NULL;
	for (size_t i = ranking->telling; i < arrlenu(ranking->groups); i++) {
		const struct thread_group *group = &ranking->groups[i];
		size_t count = shget(counts, group->name) + arrlenu(group->threads);
		shput(counts, group->name, count);
	}
	char *names = xstrdup("");
	for (size_t i = 0; i < shlenu(counts); i++) {
		bool is_counted = counts[i].value > 1 && shlen(counts) > 1;
		AUTO_FREE char *before = names;
		names = xasprintf("%s%s%s%s", before, i ? ", " : "",
				  is_counted ? figure_of("%zu ", counts[i].value).text : "",
				  counts[i].key);
		int ending = i + 1 < shlenu(counts) ? strlen(", ...") : 0;
		if (i && (i == MOST_NAMES || text_columns(names) + ending > columns)) {
			free(names);
			names = xasprintf("%s, ...", before);
			break;
		}
	}
	shfree(counts);
	return names;
}

/* "250 more threads (pool-*), idle in await_job." Nothing if there are none. */
static void print_others(const struct screen *screen, const struct profile *profile,
			 const struct ranking *ranking)
{
	AUTO_ARRAY struct thread_profile *threads = NULL;
	struct times times = { 0 };
	double busy_ns = 0;
	for (size_t i = ranking->telling; i < arrlenu(ranking->groups); i++) {
		array_each(thread, ranking->groups[i].threads)
			arrput(threads, *thread);
		times_add(&times, &ranking->groups[i].times);
		busy_ns += ranking->groups[i].busy_ns;
	}
	if (!threads)
		return;
	double wall_ns = times_total_ns(&times), running_ns = times.state_ns[STATE_RUNNING];
	AUTO_FREE char *names = name_others(ranking, screen->width - OTHERS_COLUMNS);
	AUTO_FREE char *who =
		xasprintf("%s (%s)",
			  figure_count(arrlen(threads), "more thread", "more threads").text, names);
	if (busy_ns >= 0.2 * wall_ns) {
		screen_paragraph(screen, INK_PLAIN, "%s, %s running.", who,
				 figure_time(running_ns).text);
		return;
	}
	AUTO_ARRAY struct row *rows = sum_rows(profile, threads, arrlenu(threads), BY_SITE);
	AUTO_FREE char *site = site_label(profile, &rows[0]);
	const char *how = running_ns > 0 ? "mostly idle" : "idle";
	struct figure end = running_ns > 0
				    ? figure_of(": %s running.", figure_time(running_ns).text)
				    : figure_of(".");
	AUTO_FREE char *line = xasprintf("%s, %s in %s%s", who, how, site, end.text);
	if (rows[0].threads > 1 && !rows[0].gap &&
	    times_total_ns(&rows[0].times) > MOST_OF_IT * wall_ns &&
	    text_columns(line) <= screen->width)
		screen_paragraph(screen, INK_PLAIN, "%s", line);
	else
		screen_paragraph(screen, INK_PLAIN, "%s, %s%s", who, how, end.text);
}

/* Left unbroken, so that it can be pasted. */
static void print_next(const struct screen *screen, const struct profile *profile,
		       enum traffic_role role, const char *file)
{
	const char *first = recording_has(profile->recording, HAS_TIMELINE) ? "why" : NULL;
	const char *const commands[][2] = {
		[NO_TRAFFIC] = { first, "report" },
		[AS_CLIENT] = { first, "requests" },
		[AS_SERVER] = { "requests", "view" },
		[AS_LOOP] = { "requests", "report" },
	};
	AUTO_FREE char *next = NULL;
	for (size_t i = 0; i < COUNT_OF(*commands); i++)
		if (commands[role][i])
			phrase_add(&next, "%sdwell %s%s", next ? ", " : "", commands[role][i],
				   file);
	AUTO_FREE char *printable = screen_fit(screen, next, INT_MAX, false);
	fprintf(screen->out, "Next: %s\n", printable);
}

/* Under requests or goroutines, a group of threads has room for its first lines only. */
static void print_panel_briefly(const struct screen *screen, const struct profile *profile,
				struct panel panel, size_t most)
{
	AUTO_ARRAY struct line *lines = NULL;
	for (size_t i = 0; i < MIN(arrlenu(panel.lines), most); i++)
		arrput(lines, (struct line){ .row = panel.lines[i].row });
	panel.lines = lines;
	panel.listed_processes = 0;
	panel.room = (struct room){ 0 };
	print_panel(screen, profile, &panel);
}

struct error *render_summary(const struct screen *screen, const struct profile *profile,
			     const char *saved, const char *file)
{
	AUTO(findings_deinit) struct findings findings;
	TRY(findings_init(&findings, profile, FINDINGS_FOR_A_SCREEN));
	AUTO_ARRAY struct row *tasks = NULL;
	TRY(profile_tasks(profile, &tasks));

	print_headline(screen, profile, saved);
	AUTO_FREE char *incomplete = describe_incomplete(profile->recording);
	if (incomplete)
		screen_paragraph(screen, INK_YELLOW, "The recording %s.", incomplete);
	enum traffic_role role = print_requests_briefly(screen, profile);
	bool tasks_lead = print_leading_tasks(screen, profile, tasks, role == AS_SERVER);
	if (!findings.is_alone && role != AS_SERVER && !tasks_lead)
		print_cpu_holders(screen, profile, findings.telling, arrlenu(findings.telling));
	array_each(panel, findings.panels) {
		if (role == AS_SERVER || tasks_lead)
			print_panel_briefly(
				screen, profile, *panel,
				tasks_lead ? LINES_UNDER_TASKS / arrlenu(findings.panels) : 1);
		else
			print_panel(screen, profile, panel);
	}
	print_script_findings(screen, profile, tasks_lead ? NULL : tasks);
	print_counts_briefly(screen, profile);
	print_event_sites(screen, profile, MOST_EVENT_SITES);
	print_stripped(screen, profile, file);
	print_caveats(screen, profile, false);
	if (!profile->threads)
		return NULL;
	fputc('\n', screen->out);
	print_others(screen, profile, &findings.ranking);
	print_next(screen, profile, role, file);
	return NULL;
}
