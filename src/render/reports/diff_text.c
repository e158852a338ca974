#include <math.h>
#include <string.h>

#include "base/text.h"
#include "render/reports/diff.h"
#include "render/table/table.h"

/* How far a function's share must move, with its time unchanged, to deserve a remark. */
#define STRIKING_SHARE 0.1

struct sheet {
	const struct screen *screen;
	const struct comparison *comparison;
	size_t limit;
	bool shows_all;
};

static struct figure amount(const struct change *change, double value)
{
	if (isnan(value))
		return figure_of("unavailable");
	if (measure_is_time(change->measure))
		return value ? figure_time(value) : figure_of("0");
	if (fabs(value) < 1e6)
		return figure_of("%.0f", value);
	return fabs(value) < 1e9 ? figure_of("%.4g M", value / 1e6)
				 : figure_of("%.4g G", value / 1e9);
}

static struct figure signed_amount(const struct change *change, double value)
{
	return figure_of("%s%s", value < 0 ? "-" : "+", amount(change, fabs(value)).text);
}

static struct figure relative(const struct change *change)
{
	double ratio = change->sides[AFTER].mean / change->sides[BEFORE].mean;
	if (!isfinite(ratio) || ratio >= 1000)
		return figure_of("%s", isnan(ratio) ? "" : "new");
	return ratio >= 3 ? figure_of("x%.3g", ratio) : figure_of("%+.0f%%", 100 * (ratio - 1));
}

static const char *total_name(const struct change *change)
{
	static const char *const names[] = { [MEASURE_ELAPSED] = "elapsed",
					     [MEASURE_SWITCHES] = "switches",
					     [MEASURE_PREEMPTIONS] = "preemptions" };
	if (change->measure == MEASURE_STATE)
		return thread_state_name(change->state);
	return change->measure < MEASURE_COUNTER ? names[change->measure] : change->name;
}

static const char *activity_of(const struct change *change)
{
	if (measure_is_of_address(change->measure))
		return figure_name(change->measure);
	return change->measure == MEASURE_FUNCTION ? thread_state_name(change->state)
						   : wait_kind_name(change->kind);
}

static void add_remarks(struct table *table, const struct change *change)
{
	AUTO_FREE char *where = xasprintf("%s%s%s%s", change->location,
					  *change->location && *change->callee ? ", " : "",
					  *change->callee ? "in " : "", change->callee);
	table_footnote(table, where);
	if (change->verdict == VERDICT_CONSEQUENCE)
		table_note(table, "a consequence:", "idle threads last as long as the run");
	if (change->verdict == VERDICT_RENAMED)
		table_note(table, "perhaps renamed:", "as much moved the other way");
	if (change->verdict == VERDICT_DOUBTFUL)
		table_note(table, "doubtful:", "time with no stack moved the other way");
}

static void put_change(struct table *table, const struct change *change)
{
	enum ink ink = change_stands_out(change) ? INK_PLAIN : INK_FAINT;
	const struct test *test = &change->test;
	enum ink sign_ink = ink == INK_FAINT ? ink : test->difference > 0 ? INK_YELLOW : INK_GREEN;
	if (change->verdict == VERDICT_SIGNIFICANT || change->verdict == VERDICT_UNTESTED)
		table_text(table, "verdict", INK_BOLD,
			   change->verdict == VERDICT_UNTESTED ? "?" : "*");
	table_figure(table, "before", ink, 0, amount(change, change->sides[BEFORE].mean));
	table_figure(table, "after", ink, 0, amount(change, change->sides[AFTER].mean));
	if (change->verdict != VERDICT_UNAVAILABLE)
		table_figure(table, "change", sign_ink, 0, signed_amount(change, test->difference));
	if (!isnan(test->high))
		table_figure(table, "interval", INK_FAINT, 0,
			     amount(change, test->high - test->difference));
	table_figure(table, "relative", sign_ink, 0, relative(change));
	table_text(table, "activity", ink, "%s", activity_of(change));
	table_text(table, "name", ink == INK_FAINT ? ink : INK_BOLD, "%s", total_name(change));
	add_remarks(table, change);
}

struct section {
	const char *title; /* the totals have none */
	enum measure first, last;
	bool is_call;
	bool shows_all; /* also what did not change */
};

static void print_changes(const struct sheet *sheet, struct section section)
{
	const char *title = section.title;
	const struct layout layout = {
		title,
		.columns = { WORD_COLUMN("verdict", " "), NUMBER_COLUMN("before", "A"),
			     NUMBER_COLUMN("after", "B"), NUMBER_COLUMN("change", "CHANGE"),
			     NUMBER_COLUMN("interval", "+/-"), NUMBER_COLUMN("relative", ""),
			     WORD_COLUMN("activity", ""), NAME_COLUMN("name", "") },
		.notes_under = "change",
	};
	AUTO(table_deinit)
	struct table table =
		table_begin(AS_TEXT, sheet->screen, &layout, title ? sheet->limit : SIZE_MAX);
	/* Those that stand out come first, however large the others. */
	for (int pass = 0; pass < 2; pass++) {
		array_each(change, sheet->comparison->changes) {
			bool leads = !title || change_stands_out(change);
			bool follows = !leads && (sheet->shows_all || section.shows_all ||
						  change->verdict >= VERDICT_CONSEQUENCE);
			if (change->measure >= section.first && change->measure <= section.last &&
			    change->is_call == section.is_call && (pass ? follows : leads) &&
			    table_row(&table))
				put_change(&table, change);
		}
	}
	fputs(title ? "" : "\n", sheet->screen->out);
	if (table.count)
		table_end(&table);
}

static void print_measure(const struct sheet *sheet, const char *title, enum measure measure)
{
	print_changes(sheet, (struct section){ title, measure, .last = measure });
}

/* A profile in percent makes these look changed. */
static void print_steady_functions(const struct sheet *sheet)
{
	const struct comparison *comparison = sheet->comparison;
	const struct change *most = NULL;
	double most_moved = STRIKING_SHARE;
	array_each(change, comparison->changes) {
		if (change->measure != MEASURE_FUNCTION || change->state != STATE_RUNNING ||
		    change->verdict > VERDICT_NOISE ||
		    fabs(change->test.difference) > 0.1 * change->sides[BEFORE].mean)
			continue;
		double moved = fabs(share_of_state(comparison, change, AFTER) -
				    share_of_state(comparison, change, BEFORE));
		most = moved > most_moved ? change : most;
		most_moved = fmax(moved, most_moved);
	}
	if (most)
		screen_paragraph(sheet->screen, INK_PLAIN,
				 "%s went from %.0f%% to %.0f%% of the running time, but took "
				 "about as long: %s and %s.",
				 most->name, 100 * share_of_state(comparison, most, BEFORE),
				 100 * share_of_state(comparison, most, AFTER),
				 amount(most, most->sides[BEFORE].mean).text,
				 amount(most, most->sides[AFTER].mean).text);
}

static char *describe_value(const struct comparison *comparison,
			    const struct difference *difference, enum side side)
{
	const struct run_condition *condition = difference->sides[side];
	const char *value = !condition		? "(not set)"
			    : *condition->value ? condition->value
						: "(empty)";
	size_t runs = arrlenu(comparison->runs[side]);
	return difference->runs[side] == runs
		       ? xstrdup(value)
		       : xasprintf("%s (%zu of %zu runs)", value, difference->runs[side], runs);
}

static void print_differences(const struct sheet *sheet)
{
	const struct comparison *comparison = sheet->comparison;
	static const struct layout layout = {
		.columns = { NAME_COLUMN("key", NULL), WORD_COLUMN("side", NULL),
			     DETAIL_COLUMN("value", NULL) },
	};
	struct table table = table_begin(AS_TEXT, sheet->screen, &layout, SIZE_MAX);
	size_t rows = arrlenu(comparison->differences);
	for (size_t i = 0; i < MIN(rows, sheet->limit); i++) {
		for (int side = 0; side < SIDE_COUNT; side++) {
			AUTO_FREE char *value =
				describe_value(comparison, &comparison->differences[i], side);
			table_row(&table);
			table_text(&table, "key", INK_BOLD, "%s",
				   side == BEFORE ? comparison->differences[i].key : "");
			table_text(&table, "side", INK_FAINT, "%c", 'A' + side);
			table_name(&table, "value", value);
		}
	}
	fputc('\n', sheet->screen->out);
	if (!comparison->runs[BEFORE]->conditions || !comparison->runs[AFTER]->conditions)
		screen_paragraph(sheet->screen, INK_PLAIN,
				 "The conditions cannot be compared: a side has none recorded.");
	else if (rows > sheet->limit)
		screen_paragraph(sheet->screen, INK_BOLD,
				 "Conditions that differ (%zu of %zu; --limit 0 shows all)",
				 sheet->limit, rows);
	else
		screen_paragraph(sheet->screen, rows ? INK_BOLD : INK_PLAIN,
				 rows ? "Conditions that differ"
				      : "No recorded condition differs.");
	table_end(&table);
	if (comparison->hides_command)
		screen_paragraph(sheet->screen, INK_PLAIN,
				 "The commands may differ, in arguments that were not stored. To "
				 "compare them, record with --args.");
}

static void print_causes(const struct sheet *sheet)
{
	const struct screen *screen = sheet->screen;
	array_each(cause, sheet->comparison->causes) {
		fputc('\n', screen->out);
		screen_paragraph(screen, INK_BOLD, "Likely cause: %s", cause->explanation);
		if (!cause->confirmation)
			continue;
		/* On one line, however long, so that it can be copied. */
		AUTO_FREE char *command = text_printable(cause->confirmation);
		fprintf(screen->out, "To confirm it:\n  %s\n", command);
	}
}

static void print_verdict(const struct sheet *sheet)
{
	const struct comparison *comparison = sheet->comparison;
	const struct change *elapsed = find_total(comparison, MEASURE_ELAPSED, 0);
	size_t significant = 0;
	array_each(change, comparison->changes)
		significant += change->verdict == VERDICT_SIGNIFICANT;
	if (!knows_noise(comparison))
		screen_paragraph(sheet->screen, INK_PLAIN,
				 "With one run on a side, diff cannot know the run-to-run noise. "
				 "It marks large changes with ?, and none as significant. 'dwell "
				 "sweep --runs 8' repeats a run.");
	else if (elapsed->verdict == VERDICT_SIGNIFICANT)
		screen_paragraph(sheet->screen, INK_BOLD, "B takes %s %s (%s).",
				 amount(elapsed, fabs(elapsed->test.difference)).text,
				 elapsed->test.difference > 0 ? "longer" : "less",
				 relative(elapsed).text);
	else
		screen_paragraph(sheet->screen, INK_BOLD, "%s: its change lies between %s and %s.",
				 significant
					 ? "Some things changed, but not clearly the elapsed time"
					 : "Nothing changed clearly, not even the elapsed time",
				 signed_amount(elapsed, elapsed->test.low).text,
				 signed_amount(elapsed, elapsed->test.high).text);
}

/* A server is recorded for as long as its user likes, so this says more than the elapsed time. */
static void print_latency_verdict(const struct sheet *sheet)
{
	const struct change *most = NULL;
	array_each(change, sheet->comparison->changes)
		if (measure_is_latency(change->measure) && !change->is_call &&
		    change->verdict == VERDICT_SIGNIFICANT &&
		    (!most || fabs(change->test.difference) > fabs(most->test.difference)))
			most = change;
	if (most)
		screen_paragraph(sheet->screen, INK_BOLD,
				 "The %s of the requests at %s is %s in B, and was %s (%s).",
				 figure_name(most->measure), most->name,
				 amount(most, most->sides[AFTER].mean).text,
				 amount(most, most->sides[BEFORE].mean).text, relative(most).text);
}

static void print_renamings(const struct sheet *sheet)
{
	size_t count = 0;
	array_each(change, sheet->comparison->changes)
		count += change->verdict == VERDICT_RENAMED;
	if (!count || sheet->shows_all)
		return;
	fputc('\n', sheet->screen->out);
	screen_paragraph(
		sheet->screen, INK_YELLOW,
		"Different releases of dwell recorded these, so %s left out as perhaps only "
		"renamed (--all lists them). To compare those, record both with one release.",
		figure_count(count, "row is", "rows are").text);
}

void render_diff_text(const struct screen *screen, const struct diff *diff, size_t limit,
		      bool shows_all)
{
	const struct comparison *comparison = &diff->comparison;
	struct sheet sheet = { screen, comparison, limit, shows_all };
	for (int side = 0; side < SIDE_COUNT; side++)
		screen_paragraph(screen, INK_PLAIN, "%c: %s (%s)", 'A' + side, diff->names[side],
				 figure_count(arrlenu(comparison->runs[side]), "run", "runs").text);
	print_latency_verdict(&sheet);
	print_verdict(&sheet);
	print_changes(&sheet, (struct section){ NULL, MEASURE_ELAPSED, .last = MEASURE_COUNTER });
	print_changes(&sheet, (struct section){ "Requests", MEASURE_ANSWERED, MEASURE_P99,
						.shows_all = true });
	print_changes(&sheet, (struct section){ "Calls that changed", MEASURE_ANSWERED, MEASURE_P99,
						.is_call = true });
	print_measure(&sheet, "Where the time changed", MEASURE_FUNCTION);
	print_steady_functions(&sheet);
	print_measure(&sheet, "Where the switches changed", MEASURE_FUNCTION_SWITCHES);
	print_measure(&sheet, "What was waited for", MEASURE_OBJECT);
	print_renamings(&sheet);
	if (knows_noise(comparison)) {
		fputc('\n', screen->out);
		screen_paragraph(
			screen, INK_FAINT,
			"* is significant, and +/- the interval: %g%% overall for %zu comparisons.",
			100 * (1 - comparison->level), comparison->tests);
	}
	print_differences(&sheet);
	print_causes(&sheet);
}
