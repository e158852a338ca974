#include "analysis/attribution.h"

#include <strings.h>

#include "base/containers.h"
#include "base/text.h"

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

static void add_share(struct profile *events, struct origin origin, enum gap gap, call_id call,
		      double value)
{
	struct share share = { .origin = origin,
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
	int order = COMPARE(a->origin.thread, b->origin.thread);
	return order ? order : COMPARE(a->call, b->call);
}

static void list_threads(struct profile *events)
{
	array_sort(events->shares, compare_shares);
	array_each(share, events->shares) {
		if (!events->threads || arrlast(events->threads).id != share->origin.thread)
			arrput(events->threads,
			       ((struct thread_profile){ .id = share->origin.thread,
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
		add_share(events, (struct origin){ .thread = id }, GAP_UNSAMPLED,
			  profile->unsampled_call, rest);
	}
	map_each(hit, counts->hits) {
		struct origin origin = { .thread = hit->key.thread,
					 .user_stack = hit->key.user_stack,
					 .kernel_stack = hit->key.kernel_stack };
		if (hit->key.counter == counter)
			add_share(events, origin, GAP_NONE, hit->call,
				  hit->weight * scales[origin.thread]);
	}
	list_threads(events);
}

void attribution_deinit(struct attribution *attribution)
{
	arrfree(attribution->events.threads);
	arrfree(attribution->events.shares);
}
