/* Causes in what the program did: spinning on its input, and blocking more often. */
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "analysis/compare/evidence.h"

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

bool blame_input(struct comparison *comparison)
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

bool blame_switches(struct comparison *comparison)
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
