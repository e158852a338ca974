#include "analysis/compare/scheduling_causes.h"

#include <math.h>
#include <string.h>

#include "analysis/compare/evidence.h"
#include "base/shell.h"

#define LEAST_LOAD_CPUS 0.5
#define LEAST_THROTTLED_PERCENT 10
/* A session's count is its peak, which a few passing processes can double. */
#define LEAST_SESSION_RATIO 4
#define BUSY_LOOP "--load 'while :; do :; done'"

struct waiting {
	struct comparison *comparison;
	const struct change *runnable; /* NULL unless it stands out */
	enum side side;		       /* that waits more */
	char more, less;	       /* the letters of that side and of the other */
	double wanted_cpus, load_cpus; /* on that side */
};

static struct waiting find_waiting(struct comparison *comparison)
{
	const struct change *runnable = find_total(comparison, MEASURE_STATE, STATE_RUNNABLE);
	if (!runnable || !change_stands_out(runnable))
		return (struct waiting){ 0 };
	enum side side = larger_side(runnable);
	double wanted_ns = runnable->sides[side].mean +
			   total_on(comparison, side, MEASURE_STATE, STATE_RUNNING);
	return (struct waiting){ comparison,
				 runnable,
				 side,
				 side_letter(side),
				 side_letter(!side),
				 wanted_ns / total_on(comparison, side, MEASURE_ELAPSED, 0),
				 amount_on(comparison, side, "other_load") };
}

/* Of a list such as 0-3,8. */
static long count_cpus(const char *list)
{
	long count = 0;
	for (char *end; *list; list = end + !!*end) {
		unsigned short first = strtoul(list, &end, 10);
		unsigned short last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
		count += last - first + 1;
	}
	return count;
}

static long cpus_on(const struct comparison *comparison, enum side side)
{
	return count_cpus(value_on(comparison, side, "affinity"))
		       ?: strtol(value_on(comparison, side, "cpus"), NULL, 10);
}

static bool is_contended(const struct waiting *waiting)
{
	return waiting->load_cpus >= LEAST_LOAD_CPUS &&
	       waiting->load_cpus + waiting->wanted_cpus >=
		       0.9 * cpus_on(waiting->comparison, waiting->side);
}

static bool blame_quota(const struct waiting *waiting)
{
	struct comparison *comparison = waiting->comparison;
	enum side side = waiting->side;
	const struct difference *quota = find_difference(comparison, "cpu_quota");
	double percent = amount_on(comparison, side, "throttled");
	double limit = strtod(value_on(comparison, side, "cpu_quota"), NULL);
	double other_limit = strtod(value_on(comparison, !side, "cpu_quota"), NULL) ?: INFINITY;
	const struct difference *difference =
		quota && limit < other_limit ? quota : find_excess(comparison, side, "throttled");
	if (!difference || !(percent >= LEAST_THROTTLED_PERCENT))
		return false;
	return add_cause(comparison, difference, waiting->runnable,
			 confirm_by_report(comparison, side, NULL, STATE_RUNNABLE),
			 "%c's cgroup has a CPU quota of %s, and was throttled in %.0f%% of its "
			 "periods. A throttled thread counts as runnable.",
			 waiting->more, value_on(comparison, side, "cpu_quota"), percent);
}

/* If the other side has no load at all, then the load is the cause, wherever it runs. */
static bool blame_session(const struct waiting *waiting)
{
	struct comparison *comparison = waiting->comparison;
	enum side side = waiting->side;
	const struct difference *difference = find_excess(comparison, side, "session");
	if (!difference || !is_contended(waiting) ||
	    strcmp(value_on(comparison, !side, "autogroup"), "in force") != 0 ||
	    !(amount_on(comparison, !side, "other_load") >= LEAST_LOAD_CPUS))
		return false;
	double busy = difference->sides[side]->amount;
	if (busy < LEAST_SESSION_RATIO * fmax(amount_on(comparison, !side, "session"), 1))
		return false;
	const char *values[SIDE_COUNT] = { "new", "new" };
	values[side] = "same";
	AUTO_FREE char *options =
		xasprintf(BUSY_LOOP " --load-count %.0f --load-session {session}", busy);
	return add_cause(
		comparison, difference, waiting->runnable,
		confirm_by_option(comparison, side, "session", values, options),
		"In %c the program shares its session with %.0f busy processes, and in %c "
		"the load is in other sessions. The kernel divides the CPUs among sessions "
		"first (autogroup), so in %c it waits behind each of them.",
		waiting->more, busy, waiting->less, waiting->more);
}

static char *confirm_by_wrapper(const struct waiting *waiting, const char *wrapper, const char *key)
{
	AUTO_FREE char *before = shell_word(value_on(waiting->comparison, BEFORE, key));
	AUTO_FREE char *after = shell_word(value_on(waiting->comparison, AFTER, key));
	AUTO_FREE char *first = xasprintf("%s %s", wrapper, before);
	AUTO_FREE char *second = xasprintf("%s %s", wrapper, after);
	return confirm_by_prefix(waiting->comparison, !waiting->side,
				 (const char *[]){ first, second });
}

static bool blame_affinity(const struct waiting *waiting)
{
	struct comparison *comparison = waiting->comparison;
	const struct difference *difference = find_difference(comparison, "affinity");
	long fewer = cpus_on(comparison, waiting->side), more = cpus_on(comparison, !waiting->side);
	if (!difference || fewer >= more || !(waiting->wanted_cpus > 1.05 * fewer))
		return false;
	return add_cause(comparison, difference, waiting->runnable,
			 confirm_by_wrapper(waiting, "taskset -c", "affinity"),
			 "Its affinity allows %ld CPU%s in %c and %ld in %c, while on average %.1f "
			 "threads of %c want one.",
			 fewer, fewer == 1 ? "" : "s", waiting->more, more, waiting->less,
			 waiting->wanted_cpus, waiting->more);
}

static bool blame_nice(const struct waiting *waiting)
{
	struct comparison *comparison = waiting->comparison;
	const struct difference *difference = find_difference(comparison, "nice");
	long higher = strtol(value_on(comparison, waiting->side, "nice"), NULL, 10);
	long lower = strtol(value_on(comparison, !waiting->side, "nice"), NULL, 10);
	if (!difference || higher <= lower || !is_contended(waiting) ||
	    !(amount_on(comparison, !waiting->side, "other_load") >= LEAST_LOAD_CPUS))
		return false;
	return add_cause(comparison, difference, waiting->runnable,
			 confirm_by_wrapper(waiting, "nice -n", "nice"),
			 "%c runs at nice %ld and %c at %ld, so %c gives way to the other load, "
			 "which took %.1f CPUs.",
			 waiting->more, higher, waiting->less, lower, waiting->more,
			 waiting->load_cpus);
}

bool blame_scheduling(struct comparison *comparison)
{
	struct waiting waiting = find_waiting(comparison);
	return waiting.runnable && (blame_quota(&waiting) || blame_session(&waiting) ||
				    blame_affinity(&waiting) || blame_nice(&waiting));
}

bool blame_other_load(struct comparison *comparison)
{
	struct waiting waiting = find_waiting(comparison);
	if (!waiting.runnable || !is_contended(&waiting))
		return false;
	enum side side = waiting.side;
	const struct difference *difference = find_excess(comparison, side, "other_load");
	double lighter = amount_on(comparison, !side, "other_load");
	/* Load takes up what a program leaves, so a little more of it may be the effect. */
	if (!difference || lighter > waiting.load_cpus / 3 || command_may_differ(comparison))
		return false;
	AUTO_FREE char *count = xasprintf(
		"%.0f", fmax(amount_on(comparison, side, "session"), cpus_on(comparison, side)));
	const char *values[SIDE_COUNT] = { "0", "0" };
	values[side] = count;
	return add_cause(comparison, difference, waiting.runnable,
			 confirm_by_option(comparison, side, "load", values,
					   BUSY_LOOP " --load-count {load}"),
			 "Other load took %.1f CPUs in %c and %.1f in %c, which left the program "
			 "waiting for one.",
			 waiting.load_cpus, waiting.more, lighter, waiting.less);
}

bool blame_steal(struct comparison *comparison)
{
	const struct change *elapsed = find_total(comparison, MEASURE_ELAPSED, 0);
	enum side side = larger_side(elapsed);
	const struct difference *difference = find_excess(comparison, side, "steal");
	double stolen_ns = amount_on(comparison, side, "steal") * elapsed->sides[side].mean -
			   amount_on(comparison, !side, "steal") * elapsed->sides[!side].mean;
	if (!difference || !change_stands_out(elapsed) || command_may_differ(comparison) ||
	    stolen_ns / MAX(cpus_on(comparison, side), 1) < fabs(elapsed->test.difference) / 2)
		return false;
	return add_cause(comparison, difference, elapsed, xstrdup("vmstat 1 10"),
			 "The hypervisor took %s from this machine in %c and %s in %c, enough to "
			 "explain the elapsed time. vmstat shows that steal as st.",
			 value_on(comparison, side, "steal"), side_letter(side),
			 value_on(comparison, !side, "steal"), side_letter(!side));
}
