/* What a script's runtime adds to a report: its parked tasks, its imports and its collector. */
#include "analysis/profile/coverage.h"
#include "base/containers.h"
#include "render/reports/findings.h"
#include "render/reports/tables.h"

#define NOTABLE_SHARE 0.02 /* of the running time */
#define BRIEF_TASK_ROWS 3

static double total_ns(const struct row *rows)
{
	double ns = 0;
	array_each(row, rows)
		ns += times_total_ns(&row->times);
	return ns;
}

static struct figure figure_at_once(const struct profile *profile, double ns)
{
	double tasks = ns / profile_duration_ns(profile);
	return figure_of("~%.*f", tasks < 0.095 ? 2 : tasks < 9.95, tasks);
}

static void put_task(struct table *table, const struct profile *profile, const struct row *row,
		     double whole_ns)
{
	double ns = times_total_ns(&row->times), at_once = ns / profile_duration_ns(profile);
	put_time(table, "seconds", &row->times, whole_ns);
	table_figure(table, "at_once", INK_PLAIN, at_once, figure_at_once(profile, ns));
	table_json(table, "at_once", json_real(at_once));
	put_activity(table, STATE_BLOCKED, row->situation.kind, false);
}

static void fill_tasks(struct table *table, const struct report *report)
{
	double whole_ns = total_ns(report->tasks);
	array_each(row, report->tasks) {
		if (!table_row(table))
			continue;
		put_task(table, report->profile, row, whole_ns);
		put_site(table, report, row);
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
	.layout.csv = "seconds,estimated,at_once,kind,function,file,line,stack",
};

void explain_tasks(const struct screen *screen, const struct report *report)
{
	screen_paragraph(
		screen, INK_PLAIN,
		report->profile->recording->has_tasks
			? "Tasks were polled. Their time is no part of any thread's."
			: "No parked task was seen. dwell finds asyncio's from Python 3.14.");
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

static void print_tasks_briefly(const struct screen *screen, const struct profile *profile,
				const struct row *tasks)
{
	static const struct layout layout = {
		.columns = { NUMBER_COLUMN("share", NULL), NUMBER_COLUMN("at_once", NULL),
			     WORD_COLUMN("activity", NULL), NAME_COLUMN("function", NULL),
			     DETAIL_COLUMN("location", NULL) },
		.notes_under = "function",
		.footnotes_beside = true,
	};
	double whole_ns = total_ns(tasks);
	fputc('\n', screen->out);
	screen_write(screen, INK_BOLD, "Parked tasks");
	fprintf(screen->out, ": %s at once; 'dwell report --by task' lists them\n",
		figure_at_once(profile, whole_ns).text);
	struct table table = table_begin(AS_TEXT, screen, &layout, SIZE_MAX);
	for (size_t i = 0; i < MIN(arrlenu(tasks), BRIEF_TASK_ROWS); i++) {
		AUTO_FREE char *aside = describe_aside(profile, &tasks[i], "");
		table_row(&table);
		put_task(&table, profile, &tasks[i], whole_ns);
		put_line(&table, profile, &tasks[i]);
		table_footnote(&table, aside);
	}
	table_end(&table);
}

void print_script_findings(const struct screen *screen, const struct profile *profile,
			   const struct row *tasks)
{
	if (tasks)
		print_tasks_briefly(screen, profile, tasks);
	print_costs(screen, profile);
}
