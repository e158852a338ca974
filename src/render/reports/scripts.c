/* What a runtime adds to a report: its parked tasks, its imports and its collector. */
#include "analysis/profile/coverage.h"
#include "analysis/profile/tasks.h"
#include "base/containers.h"
#include "render/reports/findings.h"
#include "render/reports/tables.h"

#define NOTABLE_SHARE 0.02 /* of the running time */
#define BRIEF_TASK_ROWS 3
#define LEADING_TASK_ROWS 5

static double total_ns(const struct row *rows, bool is_idle)
{
	double ns = 0;
	array_each(row, rows)
		ns += row->is_idle == is_idle ? times_total_ns(&row->times) : 0;
	return ns;
}

static struct figure figure_at_once(const struct profile *profile, double ns)
{
	double tasks = ns / profile_duration_ns(profile);
	return tasks < 9.95 ? figure_of("~%.*f", tasks < 0.095 ? 2 : 1, tasks)
			    : figure_of("~%s", figure_events(tasks).text);
}

static void put_task(struct table *table, const struct profile *profile, const struct row *row,
		     double whole_ns)
{
	double ns = times_total_ns(&row->times), at_once = ns / profile_duration_ns(profile);
	put_time(table, "seconds", &row->times, whole_ns);
	if (row->is_idle && table_is_for_people(table))
		table_text(table, "share", INK_FAINT, "idle");
	table_flag(table, "idle", row->is_idle);
	table_figure(table, "at_once", INK_PLAIN, at_once, figure_at_once(profile, ns));
	table_json(table, "at_once", json_real(at_once));
	put_activity(table, row->situation.state, row->situation.kind, true);
}

static void fill_tasks(struct table *table, const struct report *report)
{
	double whole_ns = total_ns(report->tasks, false);
	array_each(row, report->tasks) {
		if (!table_row(table))
			continue;
		put_task(table, report->profile, row, whole_ns);
		put_site(table, report, row);
		table_name(table, "reason",
			   task_reason(report->profile->dictionary, row->situation.user_stack,
				       row->situation.kind));
		if (table_is_for_people(table)) {
			AUTO_FREE char *path =
				describe_path(&table->screen, report->profile, row->site);
			table_note(table, "", path);
		}
	}
}

const struct report_table tasks_table = {
	fill_tasks,
	.layout.title = "Parked tasks",
	.layout.columns = { NUMBER_COLUMN("share", "SHARE"), NUMBER_COLUMN("seconds", "TIME"),
			    NUMBER_COLUMN("at_once", "AT ONCE"), WORD_COLUMN("activity", "KIND"),
			    NAME_COLUMN("function", "FUNCTION"),
			    DETAIL_COLUMN("location", "LINE") },
	.layout.notes_under = "activity",
	.layout.csv = "seconds,estimated,at_once,kind,function,file,line,stack,state,reason,idle",
};

void explain_tasks(const struct screen *screen, const struct report *report)
{
	screen_paragraph(screen, INK_PLAIN,
			 report->profile->recording->has_tasks
				 ? "Tasks were polled. Their time is no part of any thread's."
				 : "No parked task was seen. dwell finds goroutines, and asyncio's "
				   "tasks from "
				   "Python 3.14.");
}

static void print_costs(const struct screen *screen, const struct profile *profile)
{
	struct coverage coverage = profile_coverage(profile);
	const struct {
		const char *name;
		double ns;
	} costs[] = { { "imports", coverage.importing_ns },
		      { "garbage collection", coverage.collecting_ns } };
	AUTO_FREE char *text = NULL;
	for (size_t i = 0; i < COUNT_OF(costs); i++)
		if (costs[i].ns > NOTABLE_SHARE * coverage.running_ns)
			phrase_add(&text, "%s%s in %s (%s)", text ? ", " : "",
				   figure_percent(costs[i].ns, coverage.running_ns).text,
				   costs[i].name, figure_time(costs[i].ns).text);
	if (!text)
		return;
	fputc('\n', screen->out);
	screen_paragraph(screen, INK_PLAIN, "Running time: %s.", text);
}

/* "in net/http.Get"; or "mutex", since the runtime's names for its own waits say less. */
static char *describe_task(const struct profile *profile, const struct row *row)
{
	const char *reason =
		task_reason(profile->dictionary, row->situation.user_stack, row->situation.kind);
	return reason && profile->sites.owners[row->site.callee] == OWNER_RUNTIME
		       ? xstrdup(reason)
		       : describe_aside(profile, row, "");
}

static void print_tasks_briefly(const struct screen *screen, const struct profile *profile,
				const struct row *tasks, size_t most_rows)
{
	static const struct layout layout = {
		.columns = { NUMBER_COLUMN("share", NULL), NUMBER_COLUMN("at_once", NULL),
			     WORD_COLUMN("activity", NULL), NAME_COLUMN("function", NULL),
			     DETAIL_COLUMN("location", NULL) },
		.notes_under = "function",
		.footnotes_beside = true,
	};
	double busy_ns = total_ns(tasks, false), idle_ns = total_ns(tasks, true);
	bool are_goroutines = is_goroutine(profile->dictionary, tasks[0].situation.user_stack);
	AUTO_FREE char *counts = NULL;
	if (busy_ns > 0)
		phrase_add(&counts, "%s at once", figure_at_once(profile, busy_ns).text);
	if (idle_ns > 0)
		phrase_add(&counts, "%s%s idle", counts ? ", and " : "",
			   figure_at_once(profile, idle_ns).text);
	fputc('\n', screen->out);
	screen_write(screen, INK_BOLD, are_goroutines ? "Parked goroutines" : "Parked tasks");
	fprintf(screen->out, ": %s; %s\n", counts,
		idle_ns > 0 ? "see 'dwell report --by task'"
			    : "'dwell report --by task' lists them");
	AUTO_ARRAY struct row *lines = tasks_by_line(profile, tasks);
	struct table table = table_begin(AS_TEXT, screen, &layout, SIZE_MAX);
	array_each(row, lines) {
		size_t rank = row - lines;
		bool is_notable =
			rank < most_rows && (rank < BRIEF_TASK_ROWS ||
					     times_total_ns(&row->times) >= SMALLEST_ROW * busy_ns);
		if (row->is_idle ? rank && row[-1].is_idle : !is_notable)
			continue;
		AUTO_FREE char *aside = describe_task(profile, row);
		table_row(&table);
		put_task(&table, profile, row, busy_ns);
		if (row->situation.state == STATE_RUNNABLE) {
			table_text(&table, "function", INK_FAINT, "(waiting for a thread)");
			continue;
		}
		put_line(&table, profile, row);
		table_footnote(&table, aside);
	}
	table_end(&table);
}

bool print_leading_tasks(const struct screen *screen, const struct profile *profile,
			 const struct row *tasks, bool is_server)
{
	double blocked_ns = 0;
	array_each(row, tasks)
		blocked_ns += row->is_idle ? 0 : row->times.state_ns[STATE_BLOCKED];
	if (!tasks || !is_goroutine(profile->dictionary, tasks[0].situation.user_stack) ||
	    (!is_server && blocked_ns < profile->times.state_ns[STATE_RUNNING]))
		return false;
	print_tasks_briefly(screen, profile, tasks, LEADING_TASK_ROWS);
	return true;
}

void print_script_findings(const struct screen *screen, const struct profile *profile,
			   const struct row *tasks)
{
	if (tasks)
		print_tasks_briefly(screen, profile, tasks, BRIEF_TASK_ROWS);
	print_costs(screen, profile);
}
