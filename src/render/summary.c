#include "render/summary.h"

#include <string.h>

#include "analysis/digest.h"
#include "analysis/processes.h"
#include "base/containers.h"
#include "render/caveats.h"
#include "render/counter_tables.h"
#include "render/event_tables.h"
#include "render/figures.h"
#include "render/others.h"
#include "render/phrases.h"
#include "render/wait_phrases.h"

/* What each group may show, by the number of groups, so that all of them fit one screen. */
static const struct room {
	size_t rows, wakers;
	bool has_rest; /* a row for all that is left */
	bool is_alone;
} rooms[] = {
	{ 0 },
	{ 10, 4, true, true },
	{ 5, 2, true, false },
	{ 3, 1, false, false },
	{ 2, 1, false, false },
};
#define FOOTNOTE_COLUMNS 50
#define SMALLEST_WITH_WAKER 0.05
#define SMALLEST_ROW 0.01
#define MOST_PROCESSES 5
#define MOST_EVENT_SITES 5
#define LONGEST_LABEL 26

static const char *frame_name(const struct profile *profile, frame_id id)
{
	return dictionary_text(profile->dictionary, profile->dictionary->frames[id].function);
}

/* A group, and what is said of it. */
struct panel {
	const struct thread_group *group;
	struct room room;
	struct process_row *processes;
	size_t listed_processes;
	struct row *rows;
	struct line {
		const struct row *row;
		struct waker_row waker; /* WAKER_UNKNOWN if none is to be named */
	} * lines;
};

static void add_footnote(struct grid *grid, const struct screen *screen,
			 const struct profile *profile, const struct row *row)
{
	const struct site *site = &row->site;
	AUTO_FREE char *objects = describe_objects(screen, profile, row);
	AUTO_FREE char *what = *objects || !site->callee
				       ? xstrdup(objects)
				       : xasprintf("in %s", frame_name(profile, site->callee));
	AUTO_FREE char *aside = site->anchor ? xasprintf("%s%sunder %s", what, *what ? ", " : "",
							 frame_name(profile, site->anchor))
					     : xstrdup(what);
	if (*objects && site->anchor && text_columns(aside) > FOOTNOTE_COLUMNS) {
		grid_add_footnote(grid, aside + strlen(objects) + strlen(", "));
		grid_add_note(grid, "", objects);
	} else if (*aside) {
		grid_add_footnote(grid, aside);
	}
}

/* Whether there is only a name to give, and "pipe with NAME" has given it. */
static bool object_names_waker(const struct profile *profile, const struct line *line)
{
	const struct dictionary *dictionary = profile->dictionary;
	const struct waker *waker = &line->waker.waker;
	const char *peer = strstr(dictionary_text(dictionary, line->row->origin.object), " with ");
	const char *name = dictionary_text(dictionary, waker_name(dictionary, waker));
	return peer && !*waker_function(&profile->sites, waker) &&
	       strcmp(peer + strlen(" with "), name) == 0;
}

/* NULL if it is not known, or says less than the function that did the waking. */
static const struct meanwhile *find_answer(const struct profile *profile, const struct line *line,
					   const struct meanwhile *answers)
{
	array_each(answer, answers) {
		if (answer->row != line->row || !answer->is_known)
			continue;
		bool is_vague = !answer->function || answer->state == STATE_RUNNABLE;
		return is_vague && *waker_function(&profile->sites, &line->waker.waker) ? NULL
											: answer;
	}
	return NULL;
}

static void add_waker(struct grid *grid, const struct profile *profile, const struct line *line,
		      const struct meanwhile *answers)
{
	const struct meanwhile *answer = find_answer(profile, line, answers);
	AUTO_FREE char *ending = describe_ending(profile, line->row, &line->waker, !answer);
	if (answer) {
		AUTO_FREE char *label = xasprintf("%s,", ending);
		AUTO_FREE char *clause = describe_meanwhile(profile, answer);
		grid_add_note(grid, label, clause);
	} else if (!object_names_waker(profile, line)) {
		grid_add_note(grid, ending, "");
	}
}

static void print_rows(const struct screen *screen, const struct profile *profile,
		       const struct panel *panel, const struct meanwhile *answers)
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
		add_activity_cell(&grid, &line->row->origin);
		add_site_cells(&grid, profile, line->row);
		add_footnote(&grid, screen, profile, line->row);
		if (line->waker.waker.type)
			add_waker(&grid, profile, line, answers);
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

static struct waker_row leading_waker(const struct profile *profile, const struct row *row,
				      enum waker_grain grain)
{
	AUTO_ARRAY struct waker_row *wakers = row_wakers(profile, row, grain);
	return wakers ? wakers[0] : (struct waker_row){ 0 };
}

/* WAKER_UNKNOWN if none has enough of the row's time, or the row tells as much already. */
static struct waker_row choose_waker(const struct profile *profile, const struct row *row)
{
	enum wait_kind kind = row->origin.kind;
	if (row->origin.state != STATE_BLOCKED || kind == KIND_CHILD || kind == KIND_DISK ||
	    kind == KIND_PAGE_FAULT)
		return (struct waker_row){ 0 };
	struct waker_row waker = leading_waker(profile, row, WAKERS_BY_NAME);
	if (waker.ns < times_total_ns(&row->times) / 3 ||
	    waker_goes_without_saying(row, &waker.waker))
		return (struct waker_row){ 0 };
	struct waker_row at_site = leading_waker(profile, row, WAKERS_BY_SITE);
	bool is_its_own = waker_name(profile->dictionary, &at_site.waker) ==
			  waker_name(profile->dictionary, &waker.waker);
	waker.waker.stack =
		is_its_own && at_site.ns > MOST_OF_IT * waker.ns ? at_site.waker.stack : 0;
	return waker;
}

static struct panel plan_panel(const struct profile *profile, const struct thread_group *group,
			       struct room room)
{
	size_t threads = arrlenu(group->threads);
	struct panel panel = {
		.group = group,
		.room = room,
		.processes = sum_processes(profile, group->threads, threads),
		.rows = sum_rows(profile, group->threads, threads, BY_KIND | BY_SITE | WITH_SHARES),
	};
	if (arrlen(panel.processes) > 1 && labels_differ(profile, panel.processes))
		panel.listed_processes = room.rows = MIN(room.rows, MOST_PROCESSES);
	array_each(row, panel.rows) {
		size_t shown = arrlenu(panel.lines);
		struct line line = { .row = row };
		double part = times_total_ns(&row->times) / times_total_ns(&group->times);
		if (shown == room.rows || (shown >= 3 && part < SMALLEST_ROW))
			break;
		if (room.wakers && part >= SMALLEST_WITH_WAKER)
			line.waker = choose_waker(profile, row);
		room.wakers -= line.waker.waker.type != WAKER_UNKNOWN;
		arrput(panel.lines, line);
	}
	return panel;
}

static void panels_cleanup(struct panel **panels)
{
	array_each(panel, *panels) {
		arrfree(panel->processes);
		rows_cleanup(&panel->rows);
		arrfree(panel->lines);
	}
	arrfree(*panels);
}

/* Where a lock was released says more than what its holder did meanwhile. */
static struct meanwhile *list_questions(const struct profile *profile, const struct panel *panels)
{
	struct meanwhile *questions = NULL;
	array_each(panel, panels) {
		array_each(line, panel->lines) {
			const struct waker *waker = &line->waker.waker;
			struct meanwhile question = { .row = line->row,
						      .waker_name = waker_name(profile->dictionary,
									       waker) };
			if (waker->type == WAKER_THREAD && line->row->origin.kind != KIND_LOCK)
				arrput(questions, question);
		}
	}
	return questions;
}

static void print_panel(const struct screen *screen, const struct profile *profile,
			const struct panel *panel, const struct meanwhile *answers)
{
	const struct thread_group *group = panel->group;
	AUTO_FREE char *states = describe_states(&group->times);
	AUTO_FREE char *whole_name = name_group(profile, group, panel->processes);
	AUTO_FREE char *name =
		screen_fit(screen, whole_name, screen->width - text_columns(states) - 2, false);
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
	print_rows(screen, profile, panel, answers);
}

struct error *render_summary(const struct screen *screen, const struct profile *profile,
			     const char *saved, const char *next)
{
	AUTO(digest_deinit) struct digest digest;
	digest_init(&digest, profile);
	AUTO(panels_cleanup) struct panel *panels = NULL;
	struct room room = rooms[MIN(digest.telling, COUNT_OF(rooms) - 1)];
	AUTO_ARRAY struct thread_profile *telling = NULL;
	for (size_t i = 0; i < digest.telling; i++) {
		arrput(panels, plan_panel(profile, &digest.groups[i], room));
		array_each(thread, digest.groups[i].threads)
			arrput(telling, *thread);
	}
	AUTO_ARRAY struct meanwhile *answers = list_questions(profile, panels);
	TRY(find_meanwhile(profile, answers));

	print_headline(screen, profile, saved);
	AUTO_FREE char *incomplete = describe_incomplete(profile->recording);
	if (incomplete)
		screen_paragraph(screen, INK_YELLOW, "The recording %s.", incomplete);
	if (!room.is_alone)
		print_cpu_holders(screen, profile, telling, arrlenu(telling));
	array_each(panel, panels)
		print_panel(screen, profile, panel, answers);
	print_counts_briefly(screen, profile);
	print_event_sites(screen, profile, MOST_EVENT_SITES);
	print_caveats(screen, profile, false);
	if (!profile->threads)
		return NULL;
	fputc('\n', screen->out);
	print_others(screen, profile, &digest);
	/* Left unbroken, so that it can be pasted. */
	AUTO_FREE char *command = screen_fit(screen, next, INT_MAX, false);
	fprintf(screen->out, "Next: %s\n", command);
	return NULL;
}
