/* What the rules for causes share. docs/conditions.md states the rules. */
#pragma once
#include "analysis/compare/comparison.h"

static inline char side_letter(enum side side)
{
	return side == BEFORE ? 'A' : 'B';
}

static inline enum side larger_side(const struct change *change)
{
	return change->test.difference > 0 ? AFTER : BEFORE;
}

static inline bool command_may_differ(const struct comparison *comparison)
{
	return comparison->hides_command || find_difference(comparison, "command");
}

/* The commonest value on a side, or "" if it is not known. */
const char *value_on(const struct comparison *comparison, enum side side, const char *key);
/* The mean of a measured condition, or NAN. */
double amount_on(const struct comparison *comparison, enum side side, const char *key);
/* The difference in a measured condition, if `side` has more of it; or NULL. */
const struct difference *find_excess(const struct comparison *comparison, enum side side,
				     const char *key);
/* The largest of a function's that stands out and is greater on `side`; or NULL. */
const struct change *find_growth(const struct comparison *comparison, enum side side,
				 enum measure measure, enum thread_state state);
double total_on(const struct comparison *comparison, enum side side, enum measure measure,
		enum thread_state state);

/* Takes over the confirmation, which may be NULL. Returns true. */
PRINTF_LIKE(5)
bool add_cause(struct comparison *comparison, const struct difference *difference,
	       const struct change *change, char *confirmation, const char *format, ...);

/*
 * Commands for the shell, which the caller frees. The first two run the command of `side` again,
 * and are NULL if it is not known in full. `options` are sweep's, and hold {NAME}.
 */
char *confirm_by_option(const struct comparison *comparison, enum side side, const char *name,
			const char *const values[SIDE_COUNT], const char *options);
/* Each prefix is quoted already. */
char *confirm_by_prefix(const struct comparison *comparison, enum side side,
			const char *const prefixes[SIDE_COUNT]);
/* `function` may be NULL. */
char *confirm_by_report(const struct comparison *comparison, enum side side, const char *function,
			enum thread_state state);
