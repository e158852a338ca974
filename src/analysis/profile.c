#include "analysis/profile.h"

#include <string.h>

#include "analysis/estimate.h"
#include "base/containers.h"

/* A cut that can have moved less than this part of a thread's time leaves it exact. */
#define NEGLIGIBLE_DOUBT 1e-4

void times_add(struct times *sum, const struct times *times)
{
	for (int state = 0; state < STATE_COUNT; state++)
		sum->state_ns[state] += times->state_ns[state];
	sum->estimated_ns += times->estimated_ns;
}

void times_add_share(struct times *sum, const struct share *share)
{
	sum->state_ns[share->origin.state] += share->ns;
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
	const struct origin *origin = &share->origin;
	if (!share->gap && !origin->user_stack && !origin->kernel_stack)
		share->gap = GAP_UNSAMPLED;
	if (share->gap) {
		share->call = share->self_call = call_tree_add(&profile->tree, 0, share->gap);
		return;
	}
	share->call = call_tree_join(&profile->tree, profile->dictionary, origin->user_stack,
				     origin->kernel_stack);
	/* Every wait ends in the scheduler, so its kernel leaf would say nothing. */
	bool is_users = origin->state != STATE_RUNNING && origin->user_stack;
	share->self_call = is_users ? profile->tree.of_stacks[origin->user_stack] : share->call;
}

static void place_hits(struct profile *profile, struct counts *counts)
{
	if (counts->counters)
		profile->unsampled_call = call_tree_add(&profile->tree, 0, GAP_UNSAMPLED);
	map_each(hit, counts->hits)
		hit->call = call_tree_join(&profile->tree, profile->dictionary, hit->key.user_stack,
					   hit->key.kernel_stack);
}

static bool names_function(const struct profile *profile, function_id function)
{
	AUTO_FREE char *name = function_name(profile->dictionary, function);
	if (globs_match(profile->filter->functions, name))
		return true;
	if (!function_is_kernel(function))
		return false;
	name[strlen(name) - strlen(KERNEL_SUFFIX)] = '\0';
	return globs_match(profile->filter->functions, name);
}

/* Fills in_focus, and returns for each call whether its path has such a function. */
static bool *find_focus(struct profile *profile)
{
	size_t calls = call_tree_size(&profile->tree);
	size_t functions = function_count(profile->dictionary);
	AUTO_FREE bool *asked = xcalloc(functions, sizeof *asked);
	bool *passes_focus = xcalloc(calls, sizeof *passes_focus);
	profile->in_focus = xcalloc(functions, sizeof *profile->in_focus);
	for (call_id id = 1; profile->filter->functions && id < calls; id++) {
		struct call call = call_tree_get(&profile->tree, id);
		if (!asked[call.function])
			profile->in_focus[call.function] = names_function(profile, call.function);
		asked[call.function] = true;
		passes_focus[id] = passes_focus[call.caller] || profile->in_focus[call.function];
	}
	return passes_focus;
}

static bool takes_sample(const struct profile *profile, const struct origin *origin)
{
	const struct filter *filter = profile->filter;
	const char *object = dictionary_text(profile->dictionary, origin->object);
	return mask_takes(filter->kinds, origin->kind) &&
	       (!filter->min_wait_ns || origin->long_enough) &&
	       (!filter->objects || (*object && globs_match(filter->objects, object)));
}

/* Whether a sample in this state could have matched. */
static bool could_match(const struct filter *filter, enum thread_state state)
{
	if (filter->kinds || filter->objects)
		return state == STATE_BLOCKED;
	return state != STATE_RUNNING || !filter->min_wait_ns;
}

static void select_shares(struct profile *profile)
{
	const struct filter *filter = profile->filter;
	AUTO_FREE bool *passes_focus = find_focus(profile);
	size_t kept = 0;
	array_each(share, profile->shares) {
		if (!mask_takes(filter->states, share->origin.state))
			continue;
		if (takes_sample(profile, &share->origin) &&
		    (!filter->functions || passes_focus[share->call]))
			profile->shares[kept++] = *share;
		else if (share->gap && could_match(filter, share->origin.state))
			profile->unchecked_ns += share->ns;
	}
	arrsetlen(profile->shares, kept);
}

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;
	int order = COMPARE(a->origin.thread, b->origin.thread);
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
	if (filter_needs_samples(filter)) {
		for (size_t i = 0; i < thread->share_count; i++)
			times_add_share(&times, &thread->shares[i]);
		return times;
	}
	for (int state = 0; state < STATE_COUNT; state++)
		if (mask_takes(filter->states, state))
			times.state_ns[state] = account->states[state].total_ns;
	if (account->doubt_ns > NEGLIGIBLE_DOUBT * times_total_ns(&times))
		times.estimated_ns = MIN(account->doubt_ns, times_total_ns(&times));
	return times;
}

bool is_idle_beside(double busy_ns, double wall_ns, double busiest_ns, double duration_ns)
{
	return busy_ns < 0.05 * wall_ns && busiest_ns > 0.05 * duration_ns &&
	       busiest_ns > 10 * busy_ns;
}

static void find_idle_threads(struct profile *profile)
{
	double busiest_ns = 0;
	array_each(thread, profile->threads) {
		for (size_t i = 0; i < thread->share_count; i++)
			thread->busy_ns += origin_is_busy(&thread->shares[i].origin)
						   ? thread->shares[i].ns
						   : 0;
		busiest_ns = MAX(busiest_ns, thread->busy_ns);
	}
	if (!filter_takes_all_states(profile->filter))
		return;
	array_each(thread, profile->threads)
		thread->is_idle = is_idle_beside(thread->busy_ns, times_total_ns(&thread->times),
						 busiest_ns, profile_duration_ns(profile));
}

static void list_threads(struct profile *profile, const struct ledger *ledger)
{
	array_sort(profile->shares, compare_shares);
	for (size_t first = 0, end = 0; first < arrlenu(profile->shares); first = end) {
		thread_id id = profile->shares[first].origin.thread;
		while (end < arrlenu(profile->shares) && profile->shares[end].origin.thread == id)
			end++;
		const struct thread_account *account = &ledger->threads[id];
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

struct error *profile_create(struct recording *recording, const struct filter *filter,
			     struct profile **result)
{
	AUTO(ledger_deinit) struct ledger ledger = { 0 };
	TRY(ledger_init(&ledger, recording, filter));

	const struct dictionary *dictionary = &recording->dictionary;
	struct profile *profile = xcalloc(1, sizeof *profile);
	*profile = (struct profile){ .recording = recording,
				     .dictionary = dictionary,
				     .filter = filter,
				     .window = ledger.window };
	size_t threads = dictionary_size(dictionary, TABLE_THREAD);
	AUTO_FREE bool *wanted = xcalloc(threads, sizeof *wanted);
	for (thread_id id = 0; id < threads; id++) {
		wanted[id] = filter_takes_thread(filter, dictionary, id);
		profile->lost_samples += wanted[id] ? ledger.threads[id].lost_samples : 0;
	}
	profile->shares = estimate_shares(&ledger, recording, wanted);

	sites_init(&profile->sites, dictionary);
	call_tree_init(&profile->tree, dictionary);
	array_each(share, profile->shares)
		place_share(profile, share);
	place_hits(profile, &ledger.counts);
	select_shares(profile);
	list_threads(profile, &ledger);
	find_idle_threads(profile);
	profile->ledger = ledger;
	ledger = (struct ledger){ 0 };
	*result = profile;
	return NULL;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	arrfree(profile->threads);
	arrfree(profile->shares);
	ledger_deinit(&profile->ledger);
	call_tree_deinit(&profile->tree);
	sites_deinit(&profile->sites);
	free(profile->in_focus);
	free(profile);
}
