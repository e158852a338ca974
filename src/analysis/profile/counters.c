#include "analysis/profile/counters.h"

#include "base/containers.h"
#include "base/search.h"
#include "base/text.h"
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Whether it selects by state or wait. Hits can be tried only against functions. */
static bool filter_rules_out_hits(const struct filter *filter)
{
	return filter->states || filter->kinds || filter->objects || filter->min_wait_ns;
}

int64_t first_sampled_counter(const struct profile *profile)
{
	const struct counter *counters = profile->recording->counters;
	array_each(counter, counters)
		if ((counter->flags & COUNTER_SAMPLED) && !counter->unavailable)
			return filter_rules_out_hits(profile->filter) ? -1 : counter - counters;
	return -1;
}

static struct error *check_sampled(const struct profile *profile, counter_id id, const char *name)
{
	const struct counter *counter = &profile->recording->counters[id];
	if (counter->unavailable) {
		AUTO_FREE char *reason =
			text_printable(dictionary_text(profile->dictionary, counter->unavailable));
		return error_new("%s was unavailable: %s", name, reason);
	}
	if (!(counter->flags & COUNTER_SAMPLED))
		return error_new(
			"%s was counted without stacks\nRecord with --sample-on %s, or see "
			"its counts with 'dwell report --by thread'.",
			name, name);
	if (filter_rules_out_hits(profile->filter))
		return error_new("events cannot be split by state or wait\n"
				 "Leave out --state, --kind, --object and --min-wait.");
	return NULL;
}

struct error *find_sampled_counter(const struct profile *profile, const char *name,
				   counter_id *result)
{
	const struct recording *recording = profile->recording;
	for (*result = 0; *result < arrlenu(recording->counters); ++*result)
		if (strcasecmp(counter_name(recording, *result), name) == 0)
			return check_sampled(profile, *result, name);
	int64_t sampled = first_sampled_counter(profile);
	if (sampled < 0)
		return error_new("the recording has no event '%s'\nRecord with --sample-on EVENT.",
				 name);
	AUTO_FREE char *other = text_printable(counter_name(recording, sampled));
	return error_new("the recording has no event '%s'\nIt has stacks for %s.", name, other);
}

static bool passes_focus(const struct profile *profile, call_id call)
{
	for (; profile->filter->functions && call;
	     call = call_tree_get(&profile->tree, call).caller)
		if (profile->in_focus[call_tree_get(&profile->tree, call).function])
			return true;
	return !profile->filter->functions;
}

static void add_share(struct profile *events, struct situation situation, enum gap gap,
		      call_id call, double value)
{
	struct share share = { .situation = situation,
			       .gap = gap,
			       .ns = value,
			       .estimated_ns = value,
			       .call = call,
			       .self_call = call };
	if (value > 0 && passes_focus(events, call))
		arrput(events->shares, share);
}

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;
	int order = COMPARE(a->situation.thread, b->situation.thread);
	return order ? order : COMPARE(a->call, b->call);
}

static void list_threads(struct profile *events)
{
	array_sort(events->shares, compare_shares);
	array_each(share, events->shares) {
		if (!events->threads || arrlast(events->threads).id != share->situation.thread)
			arrput(events->threads,
			       ((struct thread_profile){ .id = share->situation.thread,
							 .shares = share }));
		arrlast(events->threads).share_count++;
		times_add_share(&arrlast(events->threads).times, share);
		times_add_share(&events->times, share);
	}
}

void attribution_init(struct attribution *attribution, const struct profile *profile,
		      counter_id counter)
{
	const struct counts *counts = profile_counts(profile);
	*attribution = (struct attribution){ .counter = counter,
					     .total = counts_get_whole(counts, SCOPE_ALL, counter),
					     .events = *profile };
	struct profile *events = &attribution->events;
	events->threads = NULL;
	events->shares = NULL;
	events->times = (struct times){ 0 };

	size_t threads = dictionary_size(profile->dictionary, TABLE_THREAD);
	AUTO_FREE double *weights = xcalloc(threads, sizeof *weights);
	AUTO_FREE double *scales = xcalloc(threads, sizeof *scales);
	map_each(hit, counts->hits)
		weights[hit->key.thread] += hit->key.counter == counter ? hit->weight : 0;
	for (thread_id id = 1; id < threads; id++) {
		struct amount count =
			counts_get_whole(counts, (struct count_scope){ .thread = id }, counter);
		bool is_over = weights[id] > MAX(count.value, 0) && !(count.marks & AMOUNT_SHORT);
		scales[id] = is_over ? count.value / weights[id] : 1;
		double rest = MAX(count.value - weights[id], 0);
		attribution->stackless += rest;
		add_share(events, (struct situation){ .thread = id }, GAP_UNSAMPLED,
			  profile->unsampled_call, rest);
	}
	map_each(hit, counts->hits) {
		struct situation situation = { .thread = hit->key.thread,
					       .user_stack = hit->key.user_stack,
					       .kernel_stack = hit->key.kernel_stack };
		if (hit->key.counter == counter)
			add_share(events, situation, GAP_NONE, hit->call,
				  hit->weight * scales[situation.thread]);
	}
	list_threads(events);
}

void attribution_deinit(struct attribution *attribution)
{
	arrfree(attribution->events.threads);
	arrfree(attribution->events.shares);
}

/* Of the recipes for one key, which stand together, the first that has its inputs is used. */
static const struct recipe {
	const char *key, *label;
	enum metric_form form;
	const char *part, *whole; /* the names that each goes by */
} recipes[] = {
	{ "ipc", "IPC", METRIC_RATIO, "instructions|PAPI_TOT_INS",
	  "cycles|cpu-cycles|PAPI_TOT_CYC" },
	{ "cache_hit_rate", "cache hits", METRIC_COMPLEMENT, "cache-misses", "cache-references" },
	{ "l1d_hit_rate", "L1d hits", METRIC_COMPLEMENT, "L1-dcache-load-misses",
	  "L1-dcache-loads" },
	{ "l1d_hit_rate", "L1d hits", METRIC_COMPLEMENT, "PAPI_L1_DCM", "PAPI_L1_DCA" },
	{ "l1d_hit_rate", "L1d hits", METRIC_RATE, "PAPI_L1_DCH", "PAPI_L1_DCA" },
	{ "l1d_hit_rate", "L1d hits", METRIC_COMPLEMENT, "PAPI_L1_DCM", "PAPI_LST_INS" },
	{ "l1i_hit_rate", "L1i hits", METRIC_COMPLEMENT, "L1-icache-load-misses",
	  "L1-icache-loads" },
	{ "l1i_hit_rate", "L1i hits", METRIC_COMPLEMENT, "PAPI_L1_ICM", "PAPI_L1_ICA" },
	{ "l2_hit_rate", "L2 hits", METRIC_COMPLEMENT, "PAPI_L2_TCM", "PAPI_L2_TCA" },
	{ "l2d_hit_rate", "L2d hits", METRIC_COMPLEMENT, "PAPI_L2_DCM", "PAPI_L2_DCA" },
	{ "l2d_hit_rate", "L2d hits", METRIC_COMPLEMENT, "PAPI_L2_DCM", "PAPI_L1_DCM" },
	{ "l3_hit_rate", "L3 hits", METRIC_COMPLEMENT, "PAPI_L3_TCM", "PAPI_L3_TCA" },
	{ "llc_hit_rate", "LLC hits", METRIC_COMPLEMENT, "LLC-load-misses", "LLC-loads" },
	{ "dtlb_hit_rate", "dTLB hits", METRIC_COMPLEMENT, "dTLB-load-misses", "dTLB-loads" },
	{ "branch_miss_rate", "branch misses", METRIC_RATE, "branch-misses",
	  "branches|branch-instructions|PAPI_BR_INS" },
	/* PAPI's misses are of conditional branches. */
	{ "branch_miss_rate", "branch misses", METRIC_RATE, "PAPI_BR_MSP", "PAPI_BR_CN" },
	{ "branch_miss_rate", "branch misses", METRIC_RATE, "PAPI_BR_MSP",
	  "PAPI_BR_INS|branches|branch-instructions" },
};

static bool find_input(const struct recording *recording, const char *names,
		       enum count_domain domain, counter_id *result)
{
	AUTO_FREE char *pattern = xasprintf("@(%s)?(:+([uk]))", names);
	for (counter_id id = 0; id < arrlenu(recording->counters); id++) {
		const struct counter *counter = &recording->counters[id];
		if (!counter->unavailable && counter->domain == domain &&
		    fnmatch(pattern, counter_name(recording, id), FNM_EXTMATCH | FNM_CASEFOLD) ==
			    0) {
			*result = id;
			return true;
		}
	}
	return false;
}

/* The recipes from `first` up to `end` have one key. */
static void add_metrics(const struct recording *recording, const struct recipe *first,
			const struct recipe *end, struct metric **metrics)
{
	static const char *const suffixes[DOMAIN_COUNT] = { "", ":u", ":k" };
	size_t before = arrlenu(*metrics);
	for (int domain = 0; domain < DOMAIN_COUNT; domain++) {
		for (const struct recipe *recipe = first; recipe < end; recipe++) {
			struct metric metric = { .form = recipe->form, .domain = domain };
			if (find_input(recording, recipe->part, domain, &metric.part) &&
			    find_input(recording, recipe->whole, domain, &metric.whole)) {
				arrput(*metrics, metric);
				break;
			}
		}
	}
	for (size_t i = before; i < arrlenu(*metrics); i++) {
		struct metric *metric = &(*metrics)[i];
		const char *suffix = arrlenu(*metrics) - before > 1 ? suffixes[metric->domain] : "";
		snprintf(metric->key, sizeof metric->key, "%s%s", first->key, suffix);
		snprintf(metric->label, sizeof metric->label, "%s%s", first->label, suffix);
	}
}

struct metric *find_metrics(const struct recording *recording)
{
	struct metric *metrics = NULL;
	const struct recipe *last = recipes + COUNT_OF(recipes);
	for (const struct recipe *first = recipes, *end = first; first < last; first = end) {
		while (end < last && strcmp(end->key, first->key) == 0)
			end++;
		add_metrics(recording, first, end, &metrics);
	}
	return metrics;
}

struct metric_value metric_evaluate(const struct metric *metric, const struct counts *counts,
				    struct count_scope scope)
{
	struct amount part = counts_get(counts, scope, metric->part);
	struct amount whole = counts_get(counts, scope, metric->whole);
	const char *reason = counts_reason(counts, metric->part, part)
				     ?: counts_reason(counts, metric->whole, whole);
	if (reason)
		return (struct metric_value){ .reason = reason };
	if (whole.value <= 0)
		return (struct metric_value){ .reason = "there are no events to divide by" };
	double ratio = part.value / whole.value;
	if (ratio < 0 || (ratio > 1 && metric->form != METRIC_RATIO))
		return (struct metric_value){ .reason = "its counters contradict each other" };
	return (struct metric_value){ .value =
					      metric->form == METRIC_COMPLEMENT ? 1 - ratio : ratio,
				      .is_estimated = part.marks || whole.marks };
}

struct pass {
	const struct counts *counts;
	enum series_grain grain;
	uint64_t step_ns;
	struct count *selected; /* stb_ds arrays */
	struct running_time *running;
	struct count_point *points;
	struct {
		struct step {
			struct count_scope scope;
			uint64_t counter, from_ns;
		} key;
		size_t value; /* an index of `points` */
	} * steps;
};

static void take_count(void *context, const struct event *event)
{
	struct pass *pass = context;
	const struct count *count = &event->count;
	if (event->type == EVENT_COUNT &&
	    counts_select(pass->counts, count->thread, count->counter) >= 0)
		arrput(pass->selected, *count);
}

static void take_slice(void *context, const struct slice *slice)
{
	running_times_add(&((struct pass *)context)->running, slice);
}

static void add_to_step(struct pass *pass, struct count_point point)
{
	struct step step = { point.scope, point.counter, point.stretch.from_ns };
	ptrdiff_t known = hmgeti(pass->steps, step);
	if (known >= 0) {
		amount_add(&pass->points[pass->steps[known].value].amount, point.amount);
		return;
	}
	hmput(pass->steps, step, arrlenu(pass->points));
	arrput(pass->points, point);
}

static void deal_count(struct pass *pass, const struct count *count, counter_id counter)
{
	const struct recording *recording = pass->counts->recording;
	struct count_point point = { .counter = counter };
	if (pass->grain == SERIES_BY_THREAD)
		point.scope.thread = count->thread;
	else if (pass->grain == SERIES_BY_PROCESS)
		point.scope.process = recording->dictionary.threads[count->thread].process;

	struct window window = pass->counts->window, stretch = count_stretch(recording, count);
	uint64_t from_ns = MAX(MIN(stretch.from_ns, window.to_ns - 1), window.from_ns);
	from_ns -= (from_ns - window.from_ns) % pass->step_ns;
	for (; from_ns < window.to_ns && from_ns <= stretch.to_ns; from_ns = point.stretch.to_ns) {
		point.stretch = (struct window){ from_ns, from_ns + MIN(pass->step_ns,
									window.to_ns - from_ns) };
		if (count_within(recording, pass->running, count, point.stretch, &point.amount) &&
		    (point.amount.value != 0 || !count->value))
			add_to_step(pass, point);
	}
}

static void keep_turn(struct pass *pass, const struct count *count, counter_id counter)
{
	const struct recording *recording = pass->counts->recording;
	struct amount inside;
	if (!(count->flags & COUNT_OF_TURN) ||
	    !count_within(recording, NULL, count, pass->counts->window, &inside))
		return;
	struct count_point point = { .scope.thread = count->thread,
				     .counter = counter,
				     .stretch = count_stretch(recording, count),
				     .amount = { count->value, inside.marks & ~AMOUNT_ESTIMATED } };
	arrput(pass->points, point);
}

static uint64_t middle_ns(struct window stretch)
{
	return stretch.from_ns + (stretch.to_ns - stretch.from_ns) / 2;
}

static int compare_steps(const void *left, const void *right)
{
	const struct count_point *a = left, *b = right;
	return COMPARE(a->scope.process, b->scope.process)
		       ?: COMPARE(a->scope.thread, b->scope.thread)
		       ?: COMPARE(a->counter, b->counter)
		       ?: COMPARE(a->stretch.from_ns, b->stretch.from_ns);
}

static int compare_turns(const void *left, const void *right)
{
	const struct count_point *a = left, *b = right;
	return COMPARE(a->scope.thread, b->scope.thread)
		       ?: COMPARE(middle_ns(a->stretch), middle_ns(b->stretch))
		       ?: COMPARE(a->counter, b->counter);
}

static struct error *collect(const struct profile *profile, struct pass *pass,
			     void (*use)(struct pass *, const struct count *, counter_id),
			     int (*compare)(const void *, const void *),
			     struct count_point **result)
{
	struct slice_sink sink = { take_slice, take_count, .context = pass };
	struct error *error = pass->counts->counters ? query_replay(&profile->query, sink) : NULL;
	running_times_finish(pass->running);
	array_each(count, pass->selected)
		use(pass, count, counts_select(pass->counts, count->thread, count->counter));
	arrfree(pass->selected);
	arrfree(pass->running);
	hmfree(pass->steps);
	if (error)
		arrfree(pass->points);
	array_sort(pass->points, compare);
	*result = pass->points;
	return error;
}

struct error *count_series(const struct profile *profile, enum series_grain grain, uint64_t step_ns,
			   struct count_point **result)
{
	struct pass pass = { profile_counts(profile), grain, .step_ns = MAX(step_ns, 1) };
	*result = NULL;
	return pass.counts->is_unsplit ? NULL
				       : collect(profile, &pass, deal_count, compare_steps, result);
}

struct error *count_turns(const struct profile *profile, struct count_point **result)
{
	struct pass pass = { .counts = profile_counts(profile) };
	return collect(profile, &pass, keep_turn, compare_turns, result);
}

/* The index of the first point that is not before the thread's moment. */
static size_t find_first(const struct count_point *turns, thread_id thread, uint64_t time_ns)
{
	struct count_point sought = { .scope.thread = thread, .stretch = { time_ns, time_ns } };
	return search_first(i, arrlenu(turns), compare_turns(&turns[i], &sought) >= 0);
}

struct turn_counts find_turn_counts(const struct count_point *turns, thread_id thread,
				    struct window stretch)
{
	size_t first = find_first(turns, thread, stretch.from_ns);
	size_t end = find_first(turns, thread, stretch.to_ns);
	return first < end ? (struct turn_counts){ turns + first, end - first }
			   : (struct turn_counts){ 0 };
}
