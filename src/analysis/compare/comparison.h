/* What differs between two sets of runs, and which of that is more than noise. */
#pragma once
#include "analysis/compare/run.h"
#include "analysis/compare/statistics.h"
#include "base/containers.h"

enum side {
	BEFORE,
	AFTER,
	SIDE_COUNT,
};

enum verdict {
	VERDICT_SMALL,	     /* under the smallest effect worth reporting */
	VERDICT_NOISE,	     /* the runs vary by as much among themselves */
	VERDICT_UNAVAILABLE, /* a side could not measure it */
	VERDICT_RENAMED,     /* another release of dwell may have had another name for it */
	VERDICT_CONSEQUENCE, /* idle threads lasted as long as the run */
	VERDICT_DOUBTFUL,    /* time without stacks moved the other way, and could be this */
	VERDICT_UNTESTED,    /* large, but a side has one run, so the noise is unknown */
	VERDICT_SIGNIFICANT,
};

/* Its text belongs to a run. */
struct change {
	enum measure measure;
	enum thread_state state; /* of a state, function or object */
	enum wait_kind kind;
	const char *name;
	const char *callee;   /* the library function in which most of the change lies, or "" */
	const char *location; /* or "" */
	bool is_gap, is_call, may_be_renamed;

	struct spread sides[SIDE_COUNT];
	double idle_ns; /* before */
	struct test test;
	enum verdict verdict;
};

/* Whether it deserves attention, if not belief. */
static inline bool change_stands_out(const struct change *change)
{
	return change->verdict >= VERDICT_UNTESTED;
}

struct difference {
	const char *key;
	/* The commonest or, of a measured one, the median; NULL if those runs do not have it. */
	const struct run_condition *sides[SIDE_COUNT];
	size_t runs[SIDE_COUNT]; /* how many have that value; all, of a measured one */
};

struct cause {
	const struct difference *difference; /* NULL if the program itself is the cause */
	const struct change *change;
	char *explanation;
	char *confirmation; /* a command for the shell */
};

struct comparison {
	/* To be filled in first. */
	struct run *runs[SIDE_COUNT]; /* stb_ds arrays that it takes over, neither empty */
	double level;		      /* the chance of any false alarm */
	double least_part;	      /* of a figure, for a change to be worth reporting */

	/* stb_ds arrays. The totals lead, in the order of enum measure; then the largest of each.
	 */
	struct change *changes;
	size_t tests; /* that the level was shared among; the elapsed time has its own */
	struct difference *differences;
	struct cause *causes;
	bool hides_command; /* the commands may differ, in words that were not stored */
};

void comparison_deinit(struct comparison *comparison);

/* NULL if there is none. `state` matters only for MEASURE_STATE. */
const struct change *find_total(const struct comparison *comparison, enum measure measure,
				enum thread_state state);
/* The part that a function has of all the time in its state. */
double share_of_state(const struct comparison *comparison, const struct change *change,
		      enum side side);
const struct difference *find_difference(const struct comparison *comparison, const char *key);
const struct run_condition *find_condition(const struct run *run, const char *key);

static inline bool knows_noise(const struct comparison *comparison)
{
	return arrlen(comparison->runs[BEFORE]) > 1 && arrlen(comparison->runs[AFTER]) > 1;
}
