/* Lines up the measurements of all runs, by name. */
#include <math.h>
#include <string.h>

#include "analysis/compare/comparison.h"

struct tallied {
	char *key;
	struct change change;
	double *values[SIDE_COUNT]; /* by run */
	struct callee {
		char *key;
		double value; /* its part of the difference */
	} * callees;
	double located; /* the value that the location is from */
};

struct lining_up {
	const struct comparison *comparison;
	struct tallied *tallied; /* stb_ds maps */
	struct {
		char *key;
		unsigned value; /* a bit for each side that has it */
	} * builds;
};

static void list_builds(struct lining_up *lining)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		array_each(run, lining->comparison->runs[side])
			array_each(measurement, run->measurements) {
				unsigned sides = shget(lining->builds, measurement->build);
				if (*measurement->build)
					shput(lining->builds, measurement->build,
					      sides | 1 << side);
			}
}

static struct tallied *find_tallied(struct lining_up *lining, const struct measurement *measurement)
{
	bool is_vague = *measurement->vague_name && shget(lining->builds, measurement->build) != 3;
	const char *name = is_vague ? measurement->vague_name : measurement->name;
	AUTO_FREE char *key = xasprintf("%d %d %d %s", measurement->measure, measurement->state,
					measurement->kind, name);
	if (shgeti(lining->tallied, key) >= 0)
		return shgetp(lining->tallied, key);

	struct tallied tallied = { .key = key,
				   .change = { .measure = measurement->measure,
					       .state = measurement->state,
					       .kind = measurement->kind,
					       .name = name,
					       .callee = "",
					       .location = "",
					       .is_gap = measurement->is_gap } };
	/* A function that a run lacks took no time in it. A counter that it lacks is unknown. */
	for (int side = 0; side < SIDE_COUNT; side++)
		for (ptrdiff_t i = arrlen(lining->comparison->runs[side]); i--;)
			arrput(tallied.values[side],
			       measurement->measure == MEASURE_COUNTER ? NAN : 0);
	shputs(lining->tallied, tallied);
	return shgetp(lining->tallied, key);
}

static void add_run(struct lining_up *lining, enum side side, size_t index)
{
	const struct run *runs = lining->comparison->runs[side];
	array_each(measurement, runs[index].measurements) {
		struct tallied *tallied = find_tallied(lining, measurement);
		double *value = &tallied->values[side][index];
		*value = (isnan(*value) ? 0 : *value) + measurement->value;
		if (side == BEFORE)
			tallied->change.idle_ns += measurement->idle_ns / arrlen(runs);
		if (measurement->value > tallied->located) {
			tallied->located = measurement->value;
			tallied->change.location = measurement->location;
		}
		if (!*measurement->callee)
			continue;
		double part = shget(tallied->callees, measurement->callee) +
			      (side == AFTER ? 1 : -1) * measurement->value / arrlen(runs);
		shput(tallied->callees, measurement->callee, part);
	}
}

static struct change finish_change(struct tallied *tallied)
{
	struct change change = tallied->change;
	for (int side = 0; side < SIDE_COUNT; side++) {
		change.sides[side] =
			spread_of(tallied->values[side], arrlenu(tallied->values[side]));
		arrfree(tallied->values[side]);
	}
	double difference = change.sides[AFTER].mean - change.sides[BEFORE].mean;
	for (ptrdiff_t i = 0; i < shlen(tallied->callees); i++)
		if (difference != 0 && tallied->callees[i].value / difference > 0.5)
			change.callee = tallied->callees[i].key;
	shfree(tallied->callees);
	return change;
}

void list_changes(struct comparison *comparison)
{
	struct lining_up lining = { .comparison = comparison };
	sh_new_arena(lining.tallied);
	list_builds(&lining);
	for (int side = 0; side < SIDE_COUNT; side++)
		for (size_t i = 0; i < arrlenu(comparison->runs[side]); i++)
			add_run(&lining, side, i);
	for (ptrdiff_t i = 0; i < shlen(lining.tallied); i++)
		arrput(comparison->changes, finish_change(&lining.tallied[i]));
	shfree(lining.tallied);
	shfree(lining.builds);
}
