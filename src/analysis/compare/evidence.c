#include "analysis/compare/evidence.h"

#include <math.h>
#include <string.h>

#include "base/shell.h"

const char *value_on(const struct comparison *comparison, enum side side, const char *key)
{
	const struct difference *difference = find_difference(comparison, key);
	const struct run_condition *condition =
		difference ? difference->sides[side] : find_condition(comparison->runs[side], key);
	return condition && condition->value ? condition->value : "";
}

double amount_on(const struct comparison *comparison, enum side side, const char *key)
{
	AUTO_ARRAY double *amounts = NULL;
	array_each(run, comparison->runs[side]) {
		const struct run_condition *condition = find_condition(run, key);
		if (condition && condition->value)
			arrput(amounts, condition->amount);
	}
	return spread_of(amounts, arrlenu(amounts)).mean;
}

const struct difference *find_excess(const struct comparison *comparison, enum side side,
				     const char *key)
{
	return amount_on(comparison, side, key) > amount_on(comparison, !side, key)
		       ? find_difference(comparison, key)
		       : NULL;
}

const struct change *find_growth(const struct comparison *comparison, enum side side,
				 enum measure measure, enum thread_state state)
{
	array_each(change, comparison->changes)
		if (change->measure == measure && change->state == state && !change->is_gap &&
		    change_stands_out(change) && larger_side(change) == side)
			return change;
	return NULL;
}

double total_on(const struct comparison *comparison, enum side side, enum measure measure,
		enum thread_state state)
{
	const struct change *total = find_total(comparison, measure, state);
	return total ? total->sides[side].mean : NAN;
}

bool add_cause(struct comparison *comparison, const struct difference *difference,
	       const struct change *change, char *confirmation, const char *format, ...)
{
	struct cause cause = { .difference = difference, .change = change };
	cause.confirmation = confirmation;
	va_list args;
	va_start(args, format);
	cause.explanation = xvasprintf(format, args);
	va_end(args);
	arrput(comparison->causes, cause);
	return true;
}

/* A recording may be anybody's, so its command counts only if it is nothing but quoted words. */
static const char *find_command(const struct comparison *comparison, enum side side)
{
	const char *command = value_on(comparison, side, "command");
	bool is_whole = strcmp(value_on(comparison, side, "target"), "command") == 0 &&
			!*value_on(comparison, side, "arguments") && !strstr(command, REDACTED);
	return is_whole && *command && shell_is_inert(command) ? command : NULL;
}

char *confirm_by_option(const struct comparison *comparison, enum side side, const char *name,
			const char *const values[SIDE_COUNT], const char *options)
{
	const char *command = find_command(comparison, side);
	if (!command)
		return NULL;
	AUTO_FREE char *before = shell_word(values[BEFORE]), *after = shell_word(values[AFTER]);
	return xasprintf("dwell sweep -o check -L %s %s,%s %s -- %s && "
			 "dwell diff check/%s=%s check/%s=%s",
			 name, before, after, options, command, name, before, name, after);
}

char *confirm_by_prefix(const struct comparison *comparison, enum side side,
			const char *const prefixes[SIDE_COUNT])
{
	const char *command = find_command(comparison, side);
	if (!command)
		return NULL;
	return xasprintf("dwell sweep -o check-a -- %s %s && dwell sweep -o check-b -- %s %s && "
			 "dwell diff check-a check-b",
			 prefixes[BEFORE], command, prefixes[AFTER], command);
}

char *confirm_by_report(const struct comparison *comparison, enum side side, const char *function,
			enum thread_state state)
{
	AUTO_FREE char *name = shell_word(function ?: "");
	AUTO_FREE char *path = shell_word(comparison->runs[side]->path);
	return xasprintf("dwell report --state %s %s%s %s%s", thread_state_name(state),
			 function ? "--function " : "--by stack", function ? name : "",
			 *comparison->runs[side]->path == '-' ? "./" : "", path);
}
