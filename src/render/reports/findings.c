#include "render/reports/findings.h"

#include <string.h>

#include "base/containers.h"
#include "render/text/phrases.h"

/* What each group may show, by the number of groups, so that all of them fit one screen. */
static const struct room rooms[] = {
	{ 0 },
	{ 10, 4, true, true },
	{ 5, 2, true, false },
	{ 3, 1, false, false },
	{ 2, 1, false, false },
};
#define SMALLEST_WITH_WAKER 0.05
#define MOST_PROCESSES 5
#define LONGEST_LABEL 26
#define MANY_RUNS 50
#define LONG_RUN_NS 100e6

char *describe_aside(const struct profile *profile, const struct row *row, const char *objects)
{
	const struct dictionary *dictionary = profile->dictionary;
	AUTO_FREE char *anchor = describe_unsaid_anchor(dictionary, row->site);
	char *text = xstrdup(objects);
	AUTO_FREE char *callee = callee_name(dictionary, row->site.callee);
	if (*callee && (!*objects || find_package(dictionary, row->site.callee)))
		phrase_add(&text, "%sin %s", *objects ? ", " : "", callee);
	phrase_add(&text, "%s%s", *text && *anchor ? ", " : "", anchor);
	return text;
}

/* Whether there is only a name to give, and "pipe with NAME" has given it. */
static bool object_names_waker(const struct profile *profile, const struct line *line)
{
	const struct dictionary *dictionary = profile->dictionary;
	const struct waker *waker = &line->waker.waker;
	const char *peer =
		strstr(dictionary_text(dictionary, line->row->situation.object), " with ");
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

static void word_ending(const struct profile *profile, struct line *line,
			const struct meanwhile *answers)
{
	const struct meanwhile *answer = find_answer(profile, line, answers);
	if (answer || !object_names_waker(profile, line))
		line->ending = describe_ending(profile, line->row, &line->waker, !answer);
	if (answer)
		line->meanwhile = describe_meanwhile(profile, answer);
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

static char *name_group(const struct profile *profile, const struct thread_group *group,
			const struct process_row *processes)
{
	size_t threads = arrlenu(group->threads);
	thread_id first = group->threads[0].id;
	if (group->is_main)
		return xstrdup("Main thread");
	if (!counts_threads(profile))
		return xstrdup(group->name);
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

/* Whether they came and went, unlike a server's workers. */
static bool are_runs(const struct profile *profile, const struct panel *panel)
{
	size_t count = arrlenu(panel->processes);
	return count > 1 && count == arrlenu(panel->group->threads) && counts_threads(profile) &&
	       panel->whole_ns / count < profile_duration_ns(profile) / 4;
}

/* Of many, the longest are worth naming only if they stand out. */
static size_t count_worth_listing(const struct panel *panel)
{
	size_t count = arrlenu(panel->processes);
	bool stands_out = times_total_ns(&panel->processes[0].times) > panel->whole_ns / 20;
	return count < MANY_RUNS || stands_out || panel->whole_ns / count > LONG_RUN_NS
		       ? MIN(panel->room.rows, MOST_PROCESSES)
		       : 0;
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
	enum wait_kind kind = row->situation.kind;
	if (row->situation.state != STATE_BLOCKED || kind == KIND_CHILD || kind == KIND_DISK ||
	    kind == KIND_PAGE_FAULT || row->is_idle || is_for_any_of_many(profile, row))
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
		.rows = sum_rows(profile, group->threads, threads,
				 BY_KIND | BY_SITE | WITH_SHARES | IDLE_LAST),
	};
	panel.name = name_group(profile, group, panel.processes);
	panel.whole_ns = times_total_ns(&group->times);
	panel.is_of_runs = are_runs(profile, &panel);
	if (arrlen(panel.processes) > 1 && labels_differ(profile, panel.processes)) {
		array_sort(panel.processes, compare_lengths);
		panel.listed_processes = count_worth_listing(&panel);
		room.rows = panel.listed_processes ?: room.rows;
	}
	array_each(row, panel.rows) {
		panel.idle = panel.idle ?: row->is_idle ? row : NULL;
		panel.idle_ns += row->is_idle ? times_total_ns(&row->times) : 0;
	}
	panel.busy_rows = panel.idle ? (size_t)(panel.idle - panel.rows) : arrlenu(panel.rows);
	for (size_t shown = 0; shown < MIN(panel.busy_rows, room.rows); shown++) {
		const struct row *row = &panel.rows[shown];
		struct line line = { .row = row };
		double part = times_total_ns(&row->times) / (panel.whole_ns - panel.idle_ns);
		if (shown >= 3 && part < SMALLEST_ROW)
			break;
		if (room.wakers && part >= SMALLEST_WITH_WAKER)
			line.waker = choose_waker(profile, row);
		room.wakers -= line.waker.waker.type != WAKER_UNKNOWN;
		arrput(panel.lines, line);
	}
	return panel;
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
			if (waker->type == WAKER_THREAD && line->row->situation.kind != KIND_LOCK)
				arrput(questions, question);
		}
	}
	return questions;
}

struct error *findings_init(struct findings *findings, const struct profile *profile,
			    enum findings_extent extent)
{
	*findings = (struct findings){ 0 };
	struct ranking *ranking = &findings->ranking;
	ranking_init(ranking, profile);
	struct room room = rooms[MIN(ranking->telling, COUNT_OF(rooms) - 1)];
	findings->is_alone = room.is_alone;
	if (extent == FINDINGS_OF_ALL)
		room.rows = room.wakers = rooms[1].rows;
	for (size_t i = 0; i < ranking->telling; i++) {
		arrput(findings->panels, plan_panel(profile, &ranking->groups[i], room));
		array_each(thread, ranking->groups[i].threads)
			arrput(findings->telling, *thread);
	}
	for (size_t i = ranking->telling; extent == FINDINGS_OF_ALL && i < arrlenu(ranking->groups);
	     i++)
		arrput(findings->panels, plan_panel(profile, &ranking->groups[i], rooms[0]));

	AUTO_ARRAY struct meanwhile *answers = list_questions(profile, findings->panels);
	TRY(find_meanwhile(profile, answers));
	array_each(panel, findings->panels)
		array_each(line, panel->lines)
			if (line->waker.waker.type)
				word_ending(profile, line, answers);
	return NULL;
}

void findings_deinit(struct findings *findings)
{
	array_each(panel, findings->panels) {
		array_each(line, panel->lines) {
			free(line->ending);
			free(line->meanwhile);
		}
		free(panel->name);
		arrfree(panel->processes);
		rows_cleanup(&panel->rows);
		arrfree(panel->lines);
	}
	arrfree(findings->panels);
	arrfree(findings->telling);
	ranking_deinit(&findings->ranking);
}
