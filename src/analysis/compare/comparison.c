#include "analysis/compare/comparison.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

/* Below these, nothing is worth reporting, however short the run. */
#define LEAST_NS ((double)NS_PER_MS)
#define LEAST_COUNT 50
/* With one run a side, a change must be this many times the least to stand out. */
#define UNTESTED_MARGIN 5

const struct change *find_total(const struct comparison *comparison, enum measure measure,
				enum thread_state state)
{
	array_each(change, comparison->changes)
		if (change->measure == measure &&
		    (measure != MEASURE_STATE || change->state == state))
			return change;
	return NULL;
}

double share_of_state(const struct comparison *comparison, const struct change *change,
		      enum side side)
{
	return change->sides[side].mean /
	       find_total(comparison, MEASURE_STATE, change->state)->sides[side].mean;
}

static double midpoint(const struct change *change)
{
	return change ? (change->sides[BEFORE].mean + change->sides[AFTER].mean) / 2 : 0;
}

/* What is common to judging each change. */
struct scale {
	const struct comparison *comparison;
	double elapsed_ns, switches;
	double growth; /* of the elapsed time, as a part of what it was */
	double gap_change_ns[STATE_COUNT];
};

/* The least change that matters in something as large as the whole that this is a part of. */
static double floor_of(const struct scale *scale, const struct change *change)
{
	double part = scale->comparison->least_part / 2;
	if (measure_is_time(change->measure))
		return fmax(LEAST_NS, part * scale->elapsed_ns);
	return fmax(LEAST_COUNT, change->measure == MEASURE_COUNTER ? 0 : part * scale->switches);
}

static bool is_consequence(const struct scale *scale, const struct change *change)
{
	double difference = change->test.difference;
	double beyond_ns = difference - change->idle_ns * scale->growth;
	return change->idle_ns > 0 && fabs(beyond_ns) < 0.25 * fabs(difference);
}

static bool is_doubtful(const struct scale *scale, const struct change *change)
{
	bool needs_stacks =
		change->measure == MEASURE_FUNCTION || change->measure == MEASURE_OBJECT;
	return needs_stacks && !change->is_gap &&
	       -scale->gap_change_ns[change->state] / change->test.difference > 0.5;
}

static enum verdict judge(const struct scale *scale, const struct change *change)
{
	double size = fabs(change->test.difference);
	double least = fmax(floor_of(scale, change),
			    scale->comparison->least_part * fabs(change->sides[BEFORE].mean));
	bool is_tested = !isnan(change->test.p);
	if (isnan(size))
		return VERDICT_UNAVAILABLE;
	if (size < (is_tested ? 1 : UNTESTED_MARGIN) * least)
		return VERDICT_SMALL;
	if (is_tested && !change->test.is_rejected)
		return VERDICT_NOISE;
	if (is_consequence(scale, change))
		return VERDICT_CONSEQUENCE;
	if (is_doubtful(scale, change))
		return VERDICT_DOUBTFUL;
	return is_tested ? VERDICT_SIGNIFICANT : VERDICT_UNTESTED;
}

static struct scale scale_of(const struct comparison *comparison)
{
	const struct change *elapsed = find_total(comparison, MEASURE_ELAPSED, 0);
	struct scale scale = {
		.comparison = comparison,
		.elapsed_ns = midpoint(elapsed),
		.switches = midpoint(find_total(comparison, MEASURE_SWITCHES, 0)),
		.growth = elapsed->sides[AFTER].mean / fmax(elapsed->sides[BEFORE].mean, 1) - 1,
	};
	array_each(change, comparison->changes)
		if (change->is_gap && change->measure == MEASURE_FUNCTION)
			scale.gap_change_ns[change->state] +=
				change->sides[AFTER].mean - change->sides[BEFORE].mean;
	return scale;
}

/*
 * What is too small to matter even if it came from nothing is not tested, and so costs the others
 * no power. That choice goes by both sides together, which keeps the tests valid.
 */
static void drop_negligible(struct comparison *comparison, const struct scale *scale)
{
	size_t kept = 0;
	array_each(change, comparison->changes)
		if (change->measure < MEASURE_FUNCTION ||
		    2 * midpoint(change) >= floor_of(scale, change))
			comparison->changes[kept++] = *change;
	arrsetlen(comparison->changes, kept);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	if (a->measure != b->measure || a->measure < MEASURE_FUNCTION)
		return COMPARE(a->measure, b->measure) ?: COMPARE(a->state, b->state) ?: strcmp(a->name, b->name);
	return COMPARE(fabs(b->test.difference), fabs(a->test.difference)) ?: strcmp(a->name, b->name) ?: COMPARE(a->state, b->state);
}

void compare(struct comparison *comparison)
{
	list_changes(comparison);
	struct scale scale = scale_of(comparison);
	drop_negligible(comparison, &scale);

	AUTO_ARRAY struct test **tests = NULL;
	array_each(change, comparison->changes) {
		double resolution = measure_is_time(change->measure) ? 10 * NS_PER_US : 0.5;
		change->test = welch(change->sides[BEFORE], change->sides[AFTER], resolution);
		comparison->tests += !isnan(change->test.p);
		arrput(tests, &change->test);
	}
	holm(tests, arrlenu(tests), comparison->level);
	array_each(change, comparison->changes)
		change->verdict = judge(&scale, change);
	array_sort(comparison->changes, compare_changes);
	list_differences(comparison);
	list_causes(comparison);
}

void comparison_deinit(struct comparison *comparison)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		array_each(run, comparison->runs[side])
			run_deinit(run);
		arrfree(comparison->runs[side]);
	}
	array_each(cause, comparison->causes) {
		free(cause->explanation);
		free(cause->confirmation);
	}
	arrfree(comparison->changes);
	arrfree(comparison->differences);
	arrfree(comparison->causes);
}
