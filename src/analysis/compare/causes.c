#include "analysis/compare/causes.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "analysis/compare/evidence.h"
#include "analysis/compare/scheduling_causes.h"
#include "base/clock.h"
#include "base/shell.h"

/* What a sample can cost its thread, at the very most. */
#define SAMPLE_COST_NS (50 * NS_PER_US)
/* A spinning function runs, and a restless program blocks, at least this many times as much. */
#define LEAST_FACTOR 4

static bool is_reader(const char *function)
{
	static const char *const patterns[] = {
		"*scanf*",     "*gets",	    "*gets_*",	  "*getc",	 "*getchar*",	"*getline*",
		"*getdelim",   "*fread*",   "read",	  "*_read",	 "*__read_chk", "*uflow",
		"*underflow*", "*istream*", "*readline*", "*read_line*", "*getch",
	};
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], function, 0) == 0)
			return true;
	return false;
}

/* glibc's headers turn scanf into __isoc99_scanf or __isoc23_scanf. */
static const char *as_in_source(const char *function)
{
	return fnmatch("__isoc??_*", function, 0) == 0 ? function + strlen("__isoc99_") : function;
}

static bool is_at_end(const char *input)
{
	return strcmp(input, "/dev/null") == 0 || strcmp(input, "closed") == 0 ||
	       strcmp(input, "empty file") == 0;
}

static const struct change *find_function(const struct comparison *comparison, const char *name,
					  enum thread_state state)
{
	array_each(change, comparison->changes)
		if (change->measure == MEASURE_FUNCTION && change->state == state &&
		    strcmp(change->name, name) == 0)
			return change;
	return NULL;
}

/* The reading function in which it runs on `side`, and sleeps on the other; or NULL. */
static const char *find_spin(const struct comparison *comparison, const struct change *running,
			     enum side side)
{
	if (running->measure != MEASURE_FUNCTION || running->state != STATE_RUNNING ||
	    !change_stands_out(running) ||
	    running->sides[side].mean < LEAST_FACTOR * running->sides[!side].mean)
		return NULL;
	const struct change *asleep = find_function(comparison, running->name, STATE_BLOCKED);
	if (!asleep || asleep->sides[!side].mean < LEAST_FACTOR * asleep->sides[side].mean)
		return NULL;
	const char *const names[] = { running->callee, asleep->callee, running->name };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (is_reader(names[i]))
			return as_in_source(names[i]);
	return NULL;
}

static bool blame_input(struct comparison *comparison)
{
	const struct difference *difference = find_difference(comparison, "stdin");
	enum side side = is_at_end(value_on(comparison, AFTER, "stdin")) ? AFTER : BEFORE;
	const char *ended = value_on(comparison, side, "stdin");
	const char *open = value_on(comparison, !side, "stdin");
	if (!difference || !is_at_end(ended) || is_at_end(open) || !*open)
		return false;
	const char *values[SIDE_COUNT] = { "terminal", "terminal" };
	values[side] = "null";
	array_each(change, comparison->changes) {
		const char *reader = find_spin(comparison, change, side);
		if (!reader)
			continue;
		return add_cause(
			comparison, difference, change,
			confirm_by_option(comparison, side, "in", values, "--stdin {in}"),
			"stdin has no input in %c (%s), so %s returns at once and %s spins "
			"on it. In %c (%s) it sleeps there.%s",
			side_letter(side), ended, reader, change->name, side_letter(!side), open,
			strcmp(ended, "/dev/null") == 0
				? " A script gives /dev/null to a command that ends in &."
				: "");
	}
	return false;
}

/* The function that runs longest on a side; or NULL. */
static const struct change *find_main_work(const struct comparison *comparison, enum side side)
{
	const struct change *most = NULL;
	array_each(change, comparison->changes)
		if (change->measure == MEASURE_FUNCTION && change->state == STATE_RUNNING &&
		    !change->is_gap &&
		    change->sides[side].mean > (most ? most->sides[side].mean : 0))
			most = change;
	return most;
}

static bool blame_switches(struct comparison *comparison)
{
	const struct change *total = find_total(comparison, MEASURE_SWITCHES, 0);
	if (!total || !change_stands_out(total))
		return false;
	enum side side = larger_side(total);
	double blocks[SIDE_COUNT];
	for (int each = 0; each < SIDE_COUNT; each++)
		blocks[each] = total->sides[each].mean -
			       total_on(comparison, each, MEASURE_PREEMPTIONS, 0);
	const struct change *place = find_growth(comparison, side, MEASURE_FUNCTION_SWITCHES, 0);
	const struct change *work = find_main_work(comparison, !side);
	/* Preemption is the machine's doing, and twice the work may well block more often. */
	if (!place || !work || blocks[side] < LEAST_FACTOR * blocks[!side] ||
	    blocks[side] - blocks[!side] < fabs(total->test.difference) / 2)
		return false;
	double work_ratio = work->sides[side].mean / work->sides[!side].mean;
	if (work_ratio > 2 || work_ratio < 0.5)
		return false;
	return add_cause(
		comparison, NULL, place,
		confirm_by_report(comparison, side, place->name, STATE_BLOCKED),
		"The program makes more switches for the same work in %s: its threads "
		"block %.0f times in %c and %.0f in %c. The largest part of that arises in "
		"%s%s%s.",
		work->name, blocks[side], side_letter(side), blocks[!side], side_letter(!side),
		place->name, *place->callee ? ", in " : "", place->callee);
}

static bool measures_waits(const struct comparison *comparison, enum side side)
{
	bool all_do = true;
	array_each(run, comparison->runs[side])
		all_do &= run_has(run, HAS_EXACT_WAITS);
	return all_do;
}

static bool blame_engine(struct comparison *comparison)
{
	const struct difference *difference = find_difference(comparison, "engine");
	const char *const engines[] = { value_on(comparison, BEFORE, "engine"),
					value_on(comparison, AFTER, "engine") };
	if (!difference)
		return false;
	array_each(change, comparison->changes) {
		enum side side = larger_side(change);
		/* An engine that measures each wait misses no more than one that polls. */
		if (!change->is_gap || change->measure != MEASURE_FUNCTION ||
		    !change_stands_out(change) ||
		    measures_waits(comparison, side) > measures_waits(comparison, !side))
			continue;
		return add_cause(
			comparison, difference, change,
			confirm_by_option(comparison, side, "engine", engines, "--engine {engine}"),
			"%c was recorded with the %s engine, which takes other stacks than %s. "
			"Time that moved to %s is no change in the program.",
			side_letter(side), engines[side], engines[!side], change->name);
	}
	return false;
}

static bool blame_rate(struct comparison *comparison)
{
	const struct difference *difference = find_difference(comparison, "frequency_hz");
	const struct change *running = find_total(comparison, MEASURE_STATE, STATE_RUNNING);
	if (!difference || !running || running->verdict != VERDICT_SIGNIFICANT ||
	    command_may_differ(comparison) || find_difference(comparison, "build"))
		return false;
	enum side side = larger_side(running);
	const char *const rates[] = { value_on(comparison, BEFORE, "frequency_hz"),
				      value_on(comparison, AFTER, "frequency_hz") };
	double more_samples = (strtod(rates[side], NULL) - strtod(rates[!side], NULL)) *
			      running->sides[side].mean / NS_PER_S;
	if (more_samples * SAMPLE_COST_NS < fabs(running->test.difference))
		return false;
	return add_cause(comparison, difference, running,
			 confirm_by_option(comparison, side, "hz", rates, "-F {hz}"),
			 "%c was sampled at %s Hz and %c at %s Hz. Each sample takes running time "
			 "from its thread.",
			 side_letter(side), rates[side], side_letter(!side), rates[!side]);
}

static bool blame_recorder(struct comparison *comparison)
{
	return blame_engine(comparison) || blame_rate(comparison);
}

static bool has_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Whether a side has the variable with a value that was stored. */
static bool shows_value(const struct difference *difference)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		if (difference->sides[side] &&
		    strcmp(difference->sides[side]->value, VARIABLE_SET) == 0)
			return false;
	return true;
}

/* The one fixed condition that differs, not counting variables known only by name; or NULL. */
static const struct difference *find_sole_difference(const struct comparison *comparison)
{
	const struct difference *sole = NULL;
	if (comparison->hides_command)
		return NULL;
	array_each(difference, comparison->differences) {
		const struct run_condition *some = difference->sides[0] ?: difference->sides[1];
		if ((some->flags & CONDITION_MEASURED) || !shows_value(difference))
			continue;
		if (sole)
			return NULL;
		sole = difference;
	}
	return sole;
}

/* Without a test, only a change that no ordinary noise makes. */
static bool is_beyond_doubt(const struct change *change)
{
	enum side side = larger_side(change);
	return change->verdict == VERDICT_SIGNIFICANT ||
	       (change_stands_out(change) &&
		change->sides[side].mean > 2 * change->sides[!side].mean);
}

/* Whether most of the function's time is in that file. NULL stands for the program itself. */
static bool runs_in(const struct run *run, const struct change *change, const char *module)
{
	double inside = 0;
	array_each(each, run->measurements)
		if (each->measure == change->measure && each->state == change->state &&
		    strcmp(each->name, change->name) == 0)
			inside += !module || strcmp(each->module, module) == 0 ? each->value
									       : -each->value;
	return inside > 0;
}

static bool blame_build(struct comparison *comparison, const struct difference *difference)
{
	const char *dot = strchr(difference->key, '.'), *module = dot ? dot + 1 : NULL;
	array_each(change, comparison->changes) {
		enum side side = larger_side(change);
		if (change->measure != MEASURE_FUNCTION || change->state != STATE_RUNNING ||
		    change->is_gap || !is_beyond_doubt(change) ||
		    !runs_in(comparison->runs[side], change, module))
			continue;
		return add_cause(
			comparison, difference, change,
			confirm_by_report(comparison, side, change->name, STATE_RUNNING),
			"%s is a different build, in otherwise equal conditions, and %s runs "
			"longer in %c.",
			module ?: "The program", change->name, side_letter(side));
	}
	return false;
}

/* NULL if the value is not known in full. */
static char *set_variable(const char *name, const struct run_condition *condition)
{
	if (condition && (strstr(condition->value, REDACTED) || strstr(condition->value, "[cut]")))
		return NULL;
	AUTO_FREE char *text =
		condition ? xasprintf("%s=%s", name, condition->value) : xstrdup(name);
	AUTO_FREE char *word = shell_word(text);
	return xasprintf("env %s %s", condition ? "--" : "-u", word);
}

static bool blame_variable(struct comparison *comparison, const struct difference *difference)
{
	const char *name = difference->key + strlen("env.");
	const struct change *change = find_total(comparison, MEASURE_STATE, STATE_RUNNING);
	if (!change || !is_beyond_doubt(change))
		change = find_total(comparison, MEASURE_ELAPSED, 0);
	if (!is_beyond_doubt(change) ||
	    (change->measure == MEASURE_ELAPSED &&
	     find_excess(comparison, larger_side(change), "other_load")))
		return false;
	AUTO_FREE char *before = set_variable(name, difference->sides[BEFORE]);
	AUTO_FREE char *after = set_variable(name, difference->sides[AFTER]);
	char *confirmation = before && after ? confirm_by_prefix(comparison, AFTER,
								 (const char *[]){ before, after })
					     : NULL;
	return add_cause(comparison, difference, change, confirmation,
			 "%s is the only recorded setting that differs, and %c %s longer.", name,
			 side_letter(larger_side(change)),
			 change->measure == MEASURE_ELAPSED ? "takes" : "runs on a CPU for");
}

static bool blame_sole_difference(struct comparison *comparison)
{
	const struct difference *difference = find_sole_difference(comparison);
	if (difference && has_prefix(difference->key, "build"))
		return blame_build(comparison, difference);
	return difference && has_prefix(difference->key, "env.") &&
	       blame_variable(comparison, difference);
}

/* The more specific rules come first, and silence the vaguer. */
void list_causes(struct comparison *comparison)
{
	bool spins = blame_input(comparison);
	bool is_held_back = blame_scheduling(comparison);
	blame_recorder(comparison);
	if (spins)
		return;
	if (comparison->causes || !blame_sole_difference(comparison))
		blame_switches(comparison);
	if (!is_held_back && !blame_other_load(comparison) && !comparison->causes)
		blame_steal(comparison);
}
