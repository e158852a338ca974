#include "analysis/profile/profile.h"

#include "analysis/path/timeline.h"
#include "base/containers.h"
#include "base/search.h"

/* A cut that can have moved less than this part of a thread's time leaves it exact. */
#define NEGLIGIBLE_DOUBT 1e-4

struct details {
	struct timeline timeline;
};

void times_add(struct times *sum, const struct times *times)
{
	for (int state = 0; state < STATE_COUNT; state++)
		sum->state_ns[state] += times->state_ns[state];
	sum->estimated_ns += times->estimated_ns;
}

void times_add_share(struct times *sum, const struct share *share)
{
	sum->state_ns[share->situation.state] += share->ns;
	sum->estimated_ns += share->estimated_ns;
}

int times_compare_busy(const struct times *a, const struct times *b)
{
	int order = COMPARE(b->state_ns[STATE_RUNNING] + b->state_ns[STATE_RUNNABLE],
			    a->state_ns[STATE_RUNNING] + a->state_ns[STATE_RUNNABLE]);
	return order ? order : COMPARE(times_total_ns(b), times_total_ns(a));
}

static void place_share(struct profile *profile, struct share *share)
{
	const struct situation *situation = &share->situation;
	if (share->gap) {
		share->call = share->self_call = call_tree_add(&profile->tree, 0, share->gap);
		return;
	}
	share->call = call_tree_join(&profile->tree, profile->dictionary, situation->user_stack,
				     situation->kernel_stack);
	/* Every wait ends in the scheduler, so its kernel leaf would say nothing. */
	bool is_users = situation->state != STATE_RUNNING && situation->user_stack;
	share->self_call = is_users ? profile->tree.of_stacks[situation->user_stack] : share->call;
}

static void place_hits(struct profile *profile, struct counts *counts)
{
	if (counts->counters)
		profile->unsampled_call = call_tree_add(&profile->tree, 0, GAP_UNSAMPLED);
	map_each(hit, counts->hits)
		hit->call = call_tree_join(&profile->tree, profile->dictionary, hit->key.user_stack,
					   hit->key.kernel_stack);
}

static void find_focus(struct profile *profile)
{
	const char *const *globs = profile->filter->functions;
	size_t functions = function_count(profile->dictionary);
	AUTO_FREE bool *asked = xcalloc(functions, sizeof *asked);
	profile->in_focus = xcalloc(functions, sizeof *profile->in_focus);
	for (call_id id = 1; globs && id < call_tree_size(&profile->tree); id++) {
		function_id function = call_tree_get(&profile->tree, id).function;
		if (!asked[function])
			profile->in_focus[function] =
				match_function(profile->dictionary, globs, function);
		asked[function] = true;
	}
}

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;
	int order = COMPARE(a->situation.thread, b->situation.thread);
	return order ? order : COMPARE(a->call, b->call);
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread_profile *a = left, *b = right;
	int order = times_compare_busy(&a->times, &b->times);
	return order ? order : COMPARE(a->id, b->id);
}

static struct times time_thread(const struct filter *filter, const struct thread_account *account,
				const struct thread_profile *thread)
{
	struct times times = { 0 };
	for (size_t i = 0; i < thread->share_count; i++)
		times_add_share(&times, &thread->shares[i]);
	if (filter_needs_samples(filter) || filter->intervals)
		return times;
	bool is_in_doubt = account->doubt_ns > NEGLIGIBLE_DOUBT * times_total_ns(&times);
	times.estimated_ns = is_in_doubt ? MIN(account->doubt_ns, times_total_ns(&times)) : 0;
	return times;
}

static void find_idle_threads(struct profile *profile)
{
	double busiest_ns = 0;
	array_each(thread, profile->threads) {
		for (size_t i = 0; i < thread->share_count; i++) {
			const struct share *share = &thread->shares[i];
			enum wait_kind kind = share->situation.kind;
			if (share->role.is_idle)
				thread->idle_ns += share->ns;
			else if (share->situation.state != STATE_BLOCKED ||
				 (kind && kind != KIND_CHILD))
				thread->busy_ns += share->ns;
		}
		/* On a crowded machine, a housekeeper spends longer getting a CPU than using it. */
		const double *state_ns = thread->times.state_ns;
		if (thread->idle_ns > 0)
			thread->busy_ns -=
				MAX(state_ns[STATE_RUNNABLE] - 10 * state_ns[STATE_RUNNING], 0);
		busiest_ns = MAX(busiest_ns, thread->busy_ns);
	}
	if (!filter_takes_all_states(profile->filter))
		return;
	array_each(thread, profile->threads)
		thread->is_idle = thread->busy_ns < 0.05 * times_total_ns(&thread->times) &&
				  thread->busy_ns < 0.1 * busiest_ns;
}

static void list_threads(struct profile *profile)
{
	array_sort(profile->shares, compare_shares);
	for (size_t first = 0, end = 0; first < arrlenu(profile->shares); first = end) {
		thread_id id = profile->shares[first].situation.thread;
		while (end < arrlenu(profile->shares) &&
		       profile->shares[end].situation.thread == id)
			end++;
		const struct thread_account *account = &profile->query.threads[id];
		struct thread_profile thread = { .id = id,
						 .switches = account->switches,
						 .preemptions = account->preemptions,
						 .first_ns = account->first_ns,
						 .last_ns = account->last_ns,
						 .shares = &profile->shares[first],
						 .share_count = end - first };
		thread.times = time_thread(profile->filter, account, &thread);
		times_add(&profile->times, &thread.times);
		arrput(profile->threads, thread);
	}
	array_sort(profile->threads, compare_threads);
}

static void sum_up(struct profile *profile)
{
	struct query *query = &profile->query;
	const struct dictionary *dictionary = profile->dictionary;
	profile->window = query->window;
	profile->shares = query->shares;
	profile->unchecked_ns = query->unchecked_ns;
	for (thread_id id = 0; id < dictionary_size(dictionary, TABLE_THREAD); id++)
		if (filter_takes_thread(profile->filter, dictionary, id))
			profile->lost_samples += query->threads[id].lost_samples;
	sites_init(&profile->sites, dictionary);
	call_tree_init(&profile->tree, dictionary);
	array_each(share, profile->shares)
		place_share(profile, share);
	place_hits(profile, &query->counts);
	find_focus(profile);
	list_threads(profile);
	find_idle_threads(profile);
}

static struct error *create(struct recording *recording, const struct filter *filter,
			    bool is_detailed, struct profile **result)
{
	AUTO(profile_cleanup) struct profile *profile = xcalloc(1, sizeof *profile);
	*profile = (struct profile){ recording, &recording->dictionary, .filter = filter };
	profile->details = is_detailed ? xcalloc(1, sizeof *profile->details) : NULL;
	TRY(is_detailed ? timeline_init_with_query(&profile->details->timeline, recording,
						   filter_window(filter, recording),
						   &profile->query, filter)
			: query_init(&profile->query, recording, filter));
	sum_up(profile);
	*result = TAKE(profile);
	return NULL;
}

struct error *profile_create(struct recording *recording, const struct filter *filter,
			     struct profile **result)
{
	return create(recording, filter, false, result);
}

struct error *profile_create_detailed(struct recording *recording, const struct filter *filter,
				      struct profile **result)
{
	return create(recording, filter, true, result);
}

const struct timeline *profile_timeline(const struct profile *profile)
{
	return &profile->details->timeline;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	arrfree(profile->threads);
	query_deinit(&profile->query);
	if (profile->details)
		timeline_deinit(&profile->details->timeline);
	free(profile->details);
	call_tree_deinit(&profile->tree);
	sites_deinit(&profile->sites);
	free(profile->in_focus);
	free(profile);
}

struct selecting {
	const struct query *query;
	const struct share **shares; /* by situation; NULL for those left out */
	selected_visitor *visit;
	void *context;
};

static const struct share **index_shares(const struct profile *profile)
{
	const struct share **shares =
		xcalloc(hmlenu(profile->query.situations) + 1, sizeof(struct share *));
	array_each(share, profile->shares)
		shares[share->index] = share;
	return shares;
}

static void select_slice(void *context, const struct slice *slice)
{
	const struct selecting *selecting = context;
	const struct query *query = selecting->query;
	const struct share *share =
		selecting->shares[MIN(slice->situation, hmlenu(query->situations))];
	struct slice selected = slice_scale(slice, share ? query_part_of(query, slice) : 0);
	selected.start_ns = MAX(slice->start_ns, query->window.from_ns);
	selected.end_ns = MIN(slice->end_ns, query->window.to_ns);
	if (selected.ns > 0)
		selecting->visit(selecting->context, &selected, share);
}

struct error *profile_visit(const struct profile *profile, selected_visitor *visit, void *context)
{
	AUTO_FREE const struct share **shares = index_shares(profile);
	struct selecting selecting = { &profile->query, shares, visit, context };
	return query_replay(&profile->query,
			    (struct slice_sink){ select_slice, .context = &selecting });
}

static void keep_slice(void *slices, const struct slice *slice, const struct share *share)
{
	(void)share;
	arrput(*(struct slice **)slices, *slice);
}

static struct weighted_sample sample_of(const struct slice *joined, struct window window)
{
	struct weighted_sample sample = { .start_ns = joined->start_ns,
					  .end_ns = joined->end_ns,
					  .ns = joined->ns,
					  .waits = joined->waits,
					  .waker = joined->waker,
					  .type = joined->type,
					  .is_partial = joined->is_partial };
	if (joined->type != SLICE_SPREAD) {
		sample.length_ns = joined->length_ns;
		sample.start_ns = MIN(MAX(joined->seen_ns, window.from_ns), window.to_ns);
		sample.end_ns =
			MIN(MAX(joined->seen_ns + joined->length_ns, window.from_ns), window.to_ns);
	}
	return sample;
}

static int compare_samples(const void *left, const void *right)
{
	const struct weighted_sample *a = left, *b = right;
	int order = COMPARE(a->share->situation.thread, b->share->situation.thread);
	return order ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->first_slice, b->first_slice);
}

struct error *list_samples(const struct profile *profile, struct weighted_sample **samples,
			   struct slice **slices)
{
	AUTO_ARRAY struct slice *selected = NULL;
	AUTO_FREE const struct share **shares = index_shares(profile);
	struct error *error = profile_visit(profile, keep_slice, &selected);
	sort_by_sample(selected);
	*samples = NULL;
	for (size_t first = 0, end = 0; first < arrlenu(selected); first = end) {
		struct slice joined = join_sample(selected, &end);
		struct weighted_sample sample = sample_of(&joined, profile->window);
		sample.share = shares[joined.situation];
		sample.first_slice = first;
		sample.slice_count = end - first;
		arrput(*samples, sample);
	}
	array_sort(*samples, compare_samples);
	if (slices)
		*slices = TAKE(selected);
	return error;
}

struct thread_samples find_thread_samples(const struct weighted_sample *samples, thread_id thread)
{
	size_t first =
		search_first(i, arrlenu(samples), samples[i].share->situation.thread >= thread);
	size_t end = search_first(i, arrlenu(samples), samples[i].share->situation.thread > thread);
	return samples ? (struct thread_samples){ samples + first, samples + end }
		       : (struct thread_samples){ 0 };
}
