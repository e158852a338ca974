#include "analysis/requests/request_paths.h"

#include <math.h>

#include "base/clock.h"
#include "base/search.h"

/* So many of the longest are always traced, and the rest until there are so many steps. */
#define ALWAYS_TRACED 64
#define MOST_STEPS 200000
#define SCATTERING_PRIME UINT64_C(4294967311) /* more than any count, so it shares no factor */
#define LEAST_SLOWNESS 3		      /* times the median */
/* Of lengths that part the time about as well, the longest leaves out the most noise. */
#define NEARLY_BEST 0.7

/* Steps that may lend each other their samples. */
struct batch {
	struct batch_key {
		struct doing wait;
		string_id peer;
		uint32_t weight;
		uint8_t is_queued, is_parked, takes_all, is_unfollowed;
	} key;
	struct interval *intervals; /* stb_ds array */
};

struct row_entry {
	struct row_key {
		struct doing doing, wait;
		uint16_t is_queued;
		uint8_t is_parked, is_unfollowed;
	} key;
	struct request_part sum;
	double longest_ns;
};

struct portion {
	const struct interval *interval;
	const struct slice *slice;
	double ns;
	bool is_estimated;
};

struct summing {
	struct tracer *tracer;
	enum part_grouping grouping;
	struct batch *batches; /* stb_ds maps */
	struct row_entry *rows;
	double passed_over_ns;
};

/* A call tells whose reply a thread waited for, even where it waited on many descriptors. */
static void name_peer(struct doing *doing, string_id peer)
{
	if (!peer || (doing->kind != KIND_NETWORK && doing->kind != KIND_POLL))
		return;
	doing->kind = KIND_NETWORK;
	doing->object = peer;
}

static void add_step(struct summing *summing, const struct request_step *step, uint32_t weight)
{
	struct tracer *tracer = summing->tracer;
	const struct filter *filter = tracer->matcher.filter;
	struct batch_key key = { .peer = step->peer,
				 .weight = weight,
				 .is_queued = step->is_queued,
				 .is_parked = step->is_parked,
				 .is_unfollowed = step->is_unfollowed };
	if (step->wait.thread) {
		const struct slice *slice = find_likest_slice(&tracer->index, &step->wait);
		struct situation situation =
			portion_situation(tracer->index.query, &step->wait, slice);
		key.wait = portion_doing(tracer->index.query, &step->wait, slice);
		key.wait.waker = (struct waker){ 0 };
		name_peer(&key.wait, step->peer);
		key.takes_all = filter_needs_samples(filter) &&
				match_activity(&tracer->matcher, &situation) == MATCH_YES;
	}
	if (hmgeti(summing->batches, key) < 0)
		hmputs(summing->batches, (struct batch){ .key = key });
	struct batch *batch = hmgetp(summing->batches, key);
	arrput(batch->intervals, step->interval);
}

static void add_row(struct summing *summing, struct request_part row)
{
	const struct profile *profile = summing->tracer->traffic->profile;
	struct row_key key = { doing_group(profile, row.part.key, summing->grouping),
			       doing_group(profile, row.wait, summing->grouping), row.is_queued,
			       row.is_parked, row.is_unfollowed };
	key.doing.is_untraced = key.wait.is_untraced = false;
	if (hmgeti(summing->rows, key) < 0)
		hmputs(summing->rows, (struct row_entry){ .key = key });
	struct row_entry *entry = hmgetp(summing->rows, key);
	struct part before = entry->sum.part;
	if (row.part.ns > entry->longest_ns) {
		entry->longest_ns = row.part.ns;
		entry->sum = row;
	}
	entry->sum.part.ns = before.ns + row.part.ns;
	entry->sum.part.estimated_ns = before.estimated_ns + row.part.estimated_ns;
	entry->sum.part.members = before.members + 1;
}

static void add_portion(struct summing *summing, const struct batch_key *key,
			struct portion portion)
{
	const struct query *query = summing->tracer->index.query;
	struct situation situation = portion_situation(query, portion.interval, portion.slice);
	struct request_part row = {
		.part = { portion_doing(query, portion.interval, portion.slice), portion.ns,
			  .estimated_ns = portion.is_estimated ? portion.ns : 0 },
		.wait = key->wait,
		.is_queued = key->is_queued,
		.awaits_client = portion.slice &&
				 slice_role(query, portion.slice).direction == DIRECTION_INBOUND,
		.is_parked = key->is_parked,
		.is_unfollowed = key->is_unfollowed,
		.peer = key->is_parked ? key->peer : 0,
	};
	if (key->is_parked) {
		row.part.key.gap = GAP_NONE;
		row.part.key.kind = situation.kind = key->peer ? KIND_NETWORK : KIND_OTHER;
		situation.object = key->peer;
	}
	name_peer(&row.part.key, key->wait.thread ? 0 : key->peer);
	/* Without turns, the wait for a CPU after the wake-up cannot be told from a queue. */
	row.is_queued &= portion.interval->is_traced || situation.state != STATE_RUNNABLE ||
			 key->wait.thread;
	if (key->takes_all || match_activity(&summing->tracer->matcher, &situation) == MATCH_YES)
		add_row(summing, row);
	else
		summing->passed_over_ns += portion.ns;
}

static void keep_portion(void *portions, const struct interval *interval, const struct slice *slice,
			 double ns, bool is_estimated)
{
	arrput(*(struct portion **)portions,
	       ((struct portion){ interval, slice, ns, is_estimated }));
}

/* Without turns, a short piece of a thread's time gets the mix of the samples around it. */
static bool is_mixed(const struct portion *portion)
{
	return !portion->interval->is_traced && portion->slice &&
	       portion->slice->type != SLICE_EXACT;
}

/* A thread that has a request to serve is not idle, so the rest of its mix stands in for that. */
static void drop_idle_time(const struct query *query, struct portion *portions)
{
	double idle_ns = 0, busy_ns = 0;
	array_each(portion, portions)
		if (is_mixed(portion))
			*(awaits_work(query, portion->slice) ? &idle_ns : &busy_ns) += portion->ns;
	array_each(portion, portions) {
		if (!is_mixed(portion))
			continue;
		if (busy_ns <= 0)
			portion->slice = NULL;
		else
			portion->ns *=
				awaits_work(query, portion->slice) ? 0 : 1 + idle_ns / busy_ns;
	}
}

static void add_batch(struct summing *summing, const struct batch *batch, double scale)
{
	struct slice_index *index = &summing->tracer->index;
	AUTO_ARRAY struct portion *portions = NULL;
	if (batch->key.is_parked) {
		array_each(interval, batch->intervals)
			keep_portion(&portions, interval, NULL,
				     interval->window.to_ns - interval->window.from_ns, false);
	} else {
		attribute_intervals(index, batch->intervals, keep_portion, &portions);
	}
	if (!batch->key.wait.thread)
		drop_idle_time(index->query, portions);
	scale *= batch->key.weight;
	array_each(portion, portions) {
		portion->ns *= scale;
		portion->is_estimated |= fabs(scale - 1) > 1e-9;
		if (portion->ns > 0)
			add_portion(summing, &batch->key, *portion);
	}
}

/* Traces them in a scattered order, until the steps are spent. */
static void add_requests(struct summing *summing, const struct request *const *requests,
			 size_t count, size_t most_steps)
{
	double all_ns = 0, traced_ns = 0;
	size_t step_count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct request *request = requests[i * (SCATTERING_PRIME % count) % count];
		double ns = (double)request->weight * request_ns(request);
		all_ns += ns;
		if (step_count >= most_steps)
			continue;
		AUTO_ARRAY struct request_step *steps = trace_request(summing->tracer, request);
		array_each(step, steps)
			add_step(summing, step, request->weight);
		step_count += arrlenu(steps);
		traced_ns += ns;
	}
	map_each(batch, summing->batches) {
		add_batch(summing, batch, all_ns / traced_ns);
		arrfree(batch->intervals);
	}
	hmfree(summing->batches);
}

static int compare_calls(const void *left, const void *right)
{
	const struct peer_calls *a = left, *b = right;
	return COMPARE(b->ns, a->ns) ?: COMPARE(a->key, b->key);
}

static struct peer_calls *sum_calls(const struct request *const *requests, size_t count)
{
	struct peer_calls *peers = NULL, *list = NULL;
	for (size_t i = 0; i < count; i++) {
		const struct request *request = requests[i];
		for (const struct request_calls *calls = request->calls;
		     calls < request->calls + PEERS_PER_REQUEST && calls->count; calls++) {
			if (hmgeti(peers, calls->address) < 0)
				hmputs(peers, (struct peer_calls){ .key = calls->address });
			struct peer_calls *peer = hmgetp(peers, calls->address);
			peer->count += (double)request->weight * calls->count;
			peer->ns += (double)request->weight * calls->ns;
			peer->usual_count += (double)request->weight * calls->ns * calls->count;
			peer->is_inferred |= request->flags & REQUEST_CALLS_INFERRED;
		}
	}
	map_each(peer, peers) {
		peer->usual_count = peer->ns > 0 ? peer->usual_count / peer->ns : peer->count;
		arrput(list, *peer);
	}
	hmfree(peers);
	array_sort(list, compare_calls);
	return list;
}

static int compare_parts(const void *left, const void *right)
{
	const struct request_part *a = left, *b = right;
	return COMPARE(b->part.ns, a->part.ns);
}

void request_group_init(struct request_group *group, struct tracer *tracer,
			const struct request *const *requests, size_t count,
			enum part_grouping grouping)
{
	*group = (struct request_group){ .calls = sum_calls(requests, count) };
	for (size_t i = 0; i < count; i++) {
		group->count += requests[i]->weight;
		group->ns += (double)requests[i]->weight * request_ns(requests[i]);
		group->is_estimated |= requests[i]->weight > 1 || requests[i]->is_estimated;
	}
	struct summing summing = { tracer, .grouping = grouping };
	add_requests(&summing, requests, MIN(count, ALWAYS_TRACED), SIZE_MAX);
	if (count > ALWAYS_TRACED)
		add_requests(&summing, requests + ALWAYS_TRACED, count - ALWAYS_TRACED, MOST_STEPS);
	map_each(row, summing.rows)
		arrput(group->path, row->sum);
	hmfree(summing.rows);
	array_sort(group->path, compare_parts);
	group->passed_over_ns = summing.passed_over_ns;
}

void request_group_deinit(struct request_group *group)
{
	arrfree(group->path);
	arrfree(group->calls);
}

double request_group_queued_ns(const struct request_group *group)
{
	double ns = 0;
	array_each(row, group->path)
		ns += row->is_queued ? row->part.ns : 0;
	return ns;
}

/* Sums over requests, each weighing as much as it took. */
struct mass {
	double ns, logs;
};

static struct mass weigh_longer(const struct service *service, uint64_t over_ns)
{
	struct mass mass = { 0 };
	array_each(each, service->listed) {
		double ns = request_ns(*each);
		if (ns <= over_ns)
			break;
		mass.ns += (*each)->weight * ns;
		mass.logs += (*each)->weight * ns * log(ns);
	}
	return mass;
}

/*
 * The round length that best parts the time into two humps, on a logarithmic scale (Otsu's method).
 * A fixed percentile would drown one stall in 100,000, and cut a common slowness short. 0 if
 * nothing is far from the median.
 */
static uint64_t pick_tail_ns(const struct service *service)
{
	double least_ns = LEAST_SLOWNESS * service_percentile_ns(service, 0.5), best = 0;
	struct mass all = weigh_longer(service, 0);
	uint64_t best_ns = 0, over_ns = NS_PER_US;
	for (int i = 0; over_ns < UINT64_MAX / 5; over_ns = over_ns * (i++ % 3 == 1 ? 5 : 4) / 2) {
		struct mass slow = over_ns >= least_ns ? weigh_longer(service, over_ns) : all;
		double rest_ns = all.ns - slow.ns;
		if (slow.ns <= 0)
			break;
		if (rest_ns <= 0)
			continue;
		double apart = slow.logs / slow.ns - (all.logs - slow.logs) / rest_ns;
		double score = slow.ns * rest_ns * apart * apart;
		best = MAX(best, score);
		best_ns = score >= NEARLY_BEST * best ? over_ns : best_ns;
	}
	return best_ns;
}

static void scale_group(struct request_group *group, double count, double ns)
{
	double scale = ns / group->ns;
	array_each(row, group->path) {
		row->part.ns *= scale;
		row->part.estimated_ns = row->part.ns;
	}
	array_each(peer, group->calls) {
		peer->count *= count / group->count;
		peer->ns *= scale;
	}
	group->passed_over_ns *= scale;
	group->count = count;
	group->ns = ns;
}

void request_alone_init(struct request_group *group, struct tracer *tracer,
			const struct request *request)
{
	request_group_init(group, tracer, &request, 1, PARTS_BY_STACK);
	if (request->weight > 1 && group->ns > 0)
		scale_group(group, 1, request_ns(request));
	group->count = 1;
	group->is_estimated = request->is_estimated;
}

/* The listed typical ones may be a sample, but the histogram has counted all. */
static void fit_typical(struct latencies *latencies, const struct service *service)
{
	struct request_group *typical = &latencies->typical;
	double count = service->count + service->unanswered - latencies->slow.count;
	double ns = service_all_ns(service) - latencies->slow.ns;
	if (fabs(count - typical->count) < 0.5 || count < 1 || ns <= 0)
		return;
	typical->is_estimated = true;
	if (typical->ns > 0)
		scale_group(typical, count, ns);
}

void latencies_init(struct latencies *latencies, struct tracer *tracer,
		    const struct service *service, enum part_grouping grouping)
{
	const struct request **listed = service->listed;
	uint64_t tail_ns =
		tracer->traffic->profile->filter->slower_than_ns ?: pick_tail_ns(service);
	uint64_t over_ns = tail_ns ?: service_percentile_ns(service, 0.9);
	size_t slow = search_first(i, arrlenu(listed), request_ns(listed[i]) <= over_ns);
	*latencies = (struct latencies){ over_ns, .is_even = !tail_ns, .slow_count = slow };
	request_group_init(&latencies->slow, tracer, listed, slow, grouping);
	request_group_init(&latencies->typical, tracer, listed ? listed + slow : NULL,
			   arrlenu(listed) - slow, grouping);
	fit_typical(latencies, service);
}

void latencies_deinit(struct latencies *latencies)
{
	request_group_deinit(&latencies->slow);
	request_group_deinit(&latencies->typical);
}
