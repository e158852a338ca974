/* Causes in how the program was built, set up or recorded. */
#include <math.h>
#include <string.h>

#include "analysis/compare/evidence.h"
#include "base/clock.h"
#include "base/shell.h"

/* What a sample can cost its thread, at the very most. */
#define SAMPLE_COST_NS (50 * NS_PER_US)

static bool blame_engine(struct comparison *comparison)
{
	const struct difference *difference = find_difference(comparison, "engine");
	const char *const engines[] = { value_on(comparison, BEFORE, "engine"),
					value_on(comparison, AFTER, "engine") };
	if (!difference)
		return false;
	array_each(change, comparison->changes) {
		enum side side = larger_side(change);
		/* bpf sees the most, and proc the least. */
		if (!change->is_gap || change->measure != MEASURE_FUNCTION ||
		    !change_stands_out(change) ||
		    (strcmp(engines[side], "proc") != 0 && strcmp(engines[!side], "bpf") != 0))
			continue;
		return add_cause(
			comparison, difference, change,
			confirm_by_option(comparison, side, "engine", engines, "--engine {engine}"),
			"%c was recorded with the %s engine, which takes fewer stacks than %s. "
			"Time "
			"that moved to %s is no change in the program.",
			side_letter(side), engines[side], engines[!side], change->name);
	}
	return false;
}

static bool blame_rate(struct comparison *comparison)
{
	const struct difference *difference = find_difference(comparison, "frequency_hz");
	const struct change *running = find_total(comparison, MEASURE_STATE, STATE_RUNNING);
	if (!difference || !running || running->verdict != VERDICT_SIGNIFICANT ||
	    find_difference(comparison, "command") || find_difference(comparison, "build"))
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

bool blame_recorder(struct comparison *comparison)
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
	if (condition &&
	    (strstr(condition->value, "[redacted]") || strstr(condition->value, "[cut]")))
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

bool blame_sole_difference(struct comparison *comparison)
{
	const struct difference *difference = find_sole_difference(comparison);
	if (difference && has_prefix(difference->key, "build"))
		return blame_build(comparison, difference);
	return difference && has_prefix(difference->key, "env.") &&
	       blame_variable(comparison, difference);
}
