#include "analysis/compare/compare.h"

#include <math.h>
#include <string.h>

#include "analysis/compare/addresses.h"
#include "analysis/compare/causes.h"
#include "analysis/compare/differences.h"
#include "analysis/compare/renamings.h"
#include "base/clock.h"

/* Below these, nothing is worth reporting, however short the run. */
#define LEAST_NS ((double)NS_PER_MS)
#define LEAST_COUNT 50
/* A percentile may be known only to within its bar, which is this part of it wide. */
#define BAR_PART (1.0 / 16)
/* With one run a side, a change must be this many times the least to stand out. */
#define UNTESTED_MARGIN 5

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

/* A function that a run lacks took no time in it. A counter or a latency is unknown. */
static double value_if_lacking(const struct run *run, enum measure measure)
{
	bool is_unknown = measure == MEASURE_COUNTER || measure_is_latency(measure) ||
			  (measure_is_of_address(measure) && !run_has(run, HAS_REQUESTS));
	return is_unknown ? NAN : 0;
}

static struct tallied *find_tallied(struct lining_up *lining, const struct measurement *measurement)
{
	bool is_vague = *measurement->vague_name && shget(lining->builds, measurement->build) != 3;
	const char *name = is_vague ? measurement->vague_name : measurement->name;
	AUTO_FREE char *key = xasprintf("%d %d %d %d %s", measurement->measure, measurement->state,
					measurement->kind, measurement->is_call, name);
	if (shgeti(lining->tallied, key) >= 0)
		return shgetp(lining->tallied, key);

	struct tallied tallied = { .key = key,
				   .change = { .measure = measurement->measure,
					       .state = measurement->state,
					       .kind = measurement->kind,
					       .name = name,
					       .callee = "",
					       .location = "",
					       .is_gap = measurement->is_gap,
					       .is_call = measurement->is_call } };
	for (int side = 0; side < SIDE_COUNT; side++)
		array_each(run, lining->comparison->runs[side])
			arrput(tallied.values[side], value_if_lacking(run, measurement->measure));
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

static void list_changes(struct comparison *comparison)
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
	if (measure_is_of_address(change->measure))
		return measure_is_latency(change->measure) ? BAR_PART * midpoint(change)
							   : LEAST_COUNT;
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
	if (change->may_be_renamed)
		return VERDICT_RENAMED;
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
	array_each(change, comparison->changes) {
		bool stays = change->measure < MEASURE_FUNCTION &&
			     (change->measure != MEASURE_UNANSWERED ||
			      change->sides[BEFORE].mean > 0 || change->sides[AFTER].mean > 0);
		if (stays || 2 * midpoint(change) >= floor_of(scale, change))
			comparison->changes[kept++] = *change;
	}
	arrsetlen(comparison->changes, kept);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	if (measure_is_of_address(a->measure) && measure_is_of_address(b->measure))
		return COMPARE(a->is_call, b->is_call) ?: strcmp(a->name, b->name) ?: COMPARE(a->measure, b->measure);
	if (a->measure != b->measure || a->measure < MEASURE_FUNCTION)
		return COMPARE(a->measure, b->measure) ?: COMPARE(a->state, b->state) ?: strcmp(a->name, b->name);
	return COMPARE(fabs(b->test.difference), fabs(a->test.difference)) ?: strcmp(a->name, b->name) ?: COMPARE(a->state, b->state);
}

/* Runs that agree exactly are taken to vary by this much. */
static double resolution_of(const struct change *change)
{
	if (measure_is_latency(change->measure))
		return fmax(BAR_PART / 4 * midpoint(change), 1);
	return measure_is_time(change->measure) ? 10 * NS_PER_US : 0.5;
}

void compare(struct comparison *comparison)
{
	match_addresses(comparison);
	list_changes(comparison);
	mark_renamings(comparison);
	struct scale scale = scale_of(comparison);
	drop_negligible(comparison, &scale);

	AUTO_ARRAY struct test **tests = NULL;
	array_each(change, comparison->changes) {
		change->test =
			welch(change->sides[BEFORE], change->sides[AFTER], resolution_of(change));
		/* The elapsed time is a question of its own, whatever else is compared. */
		if (change->measure == MEASURE_ELAPSED) {
			holm(&(struct test *){ &change->test }, 1, comparison->level);
			continue;
		}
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
