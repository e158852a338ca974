#include "analysis/profile/meanwhile.h"

#include "base/containers.h"
#include "base/search.h"

/* About how many of a row's waits are looked at. They are picked in proportion to their time. */
#define PICKS 4096

/* A step in the number of picked waits that are under way for one waker. */
struct edge {
	thread_id waker;
	uint64_t time_ns;
	double step;
	double level;	  /* from here on */
	double waited_ns; /* the integral of the level up to here */
};

struct pastime {
	uint32_t state, kind;
	string_id function; /* 0 for all of them together */
};

struct inquiry {
	struct meanwhile *question;
	double unpicked_ns, picked_ns;
	struct edge *edges;
	struct {
		struct pastime key;
		double value;
	} * activities;
};

struct asking {
	const struct profile *profile;
	struct inquiry *inquiries;
	struct inquiry **by_share; /* by its place in the profile */
	bool *is_waker;		   /* by thread_id */
};

static void pick_wait(void *context, const struct slice *slice, const struct share *share)
{
	struct asking *asking = context;
	const struct profile *profile = asking->profile;
	if (slice->waker.type != WAKER_THREAD || !slice->seen_ns || !slice->length_ns)
		return;
	struct inquiry *inquiry = asking->by_share[share - profile->shares];
	if (!inquiry ||
	    waker_name(profile->dictionary, &slice->waker) != inquiry->question->waker_name)
		return;
	double stride_ns = times_total_ns(&inquiry->question->row->times) / PICKS;
	double weight_ns = slice->ns;
	if (weight_ns < stride_ns) {
		inquiry->unpicked_ns += weight_ns;
		if (inquiry->unpicked_ns < stride_ns)
			return;
		inquiry->unpicked_ns -= stride_ns;
		weight_ns = stride_ns;
	}
	inquiry->picked_ns += weight_ns;
	struct edge edge = { .waker = slice->waker.thread,
			     .time_ns = slice->seen_ns,
			     .step = weight_ns / slice->length_ns };
	arrput(inquiry->edges, edge);
	edge.time_ns += slice->length_ns;
	edge.step = -edge.step;
	arrput(inquiry->edges, edge);
	asking->is_waker[edge.waker] = true;
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;
	return COMPARE(a->waker, b->waker) ?: COMPARE(a->time_ns, b->time_ns);
}

static struct edge advance(struct edge edge, uint64_t time_ns)
{
	edge.waited_ns += edge.level * (time_ns - edge.time_ns);
	edge.time_ns = time_ns;
	return edge;
}

static void integrate(struct edge *edges)
{
	array_sort(edges, compare_edges);
	array_each(edge, edges) {
		bool is_first = edge == edges || edge[-1].waker != edge->waker;
		struct edge before =
			is_first ? (struct edge){ 0 } : advance(edge[-1], edge->time_ns);
		edge->level = before.level + edge->step;
		edge->waited_ns = before.waited_ns;
	}
}

static struct edge edge_at(const struct edge *edges, thread_id waker, uint64_t time_ns)
{
	struct edge wanted = { .waker = waker, .time_ns = time_ns };
	size_t low = search_first(i, arrlenu(edges), compare_edges(&edges[i], &wanted) > 0);
	return low && edges[low - 1].waker == waker ? advance(edges[low - 1], time_ns) : wanted;
}

/* For how long the slice's thread was waited for, in all the time that its sample stands for. */
static double waited_during(const struct edge *edges, const struct slice *slice)
{
	struct edge start = edge_at(edges, slice->thread, slice->seen_ns);
	if (!slice->length_ns)
		return start.level * slice->ns;
	struct edge end = edge_at(edges, slice->thread, slice->seen_ns + slice->length_ns);
	return (end.waited_ns - start.waited_ns) * slice->ns / slice->length_ns;
}

static void add_activity(struct inquiry *inquiry, struct pastime activity, double ns)
{
	ns += hmget(inquiry->activities, activity);
	hmput(inquiry->activities, activity, ns);
}

static void match_slice(void *context, const struct slice *slice)
{
	struct asking *asking = context;
	const struct profile *profile = asking->profile;
	if (slice->type == SLICE_SPREAD || !asking->is_waker[slice->thread])
		return;
	const struct situation *situation = slice_situation(&profile->query, slice);
	array_each(inquiry, asking->inquiries) {
		double ns = waited_during(inquiry->edges, slice);
		if (ns < 1)
			continue;
		struct pastime activity = { .state = slice->state, .kind = situation->kind };
		add_activity(inquiry, activity, ns);
		struct site site = sites_find(&profile->sites, situation->user_stack, slice->state);
		activity.function = site_function(&profile->sites, site);
		if (activity.function)
			add_activity(inquiry, activity, ns);
	}
}

static void answer(const struct inquiry *inquiry)
{
	struct meanwhile *question = inquiry->question;
	map_each(activity, inquiry->activities) {
		if (activity->value < MOST_OF_IT * inquiry->picked_ns || question->function)
			continue;
		question->is_known = true;
		question->state = activity->key.state;
		question->kind = activity->key.kind;
		question->function = activity->key.function;
	}
}

static struct error *inquire(struct asking *asking)
{
	array_each(inquiry, asking->inquiries)
		array_each(share, inquiry->question->row->shares)
			asking->by_share[*share - asking->profile->shares] = inquiry;
	TRY(profile_visit(asking->profile, pick_wait, asking));
	array_each(inquiry, asking->inquiries)
		integrate(inquiry->edges);
	TRY(query_replay(&asking->profile->query,
			 (struct slice_sink){ match_slice, .context = asking }));
	array_each(inquiry, asking->inquiries)
		answer(inquiry);
	return NULL;
}

struct error *find_meanwhile(const struct profile *profile, struct meanwhile *questions)
{
	if (!arrlen(questions))
		return NULL;
	AUTO_FREE bool *is_waker =
		xcalloc(dictionary_size(profile->dictionary, TABLE_THREAD), sizeof *is_waker);
	AUTO_FREE struct inquiry **by_share =
		xcalloc(arrlenu(profile->shares) + 1, sizeof(struct inquiry *));
	struct asking asking = { .profile = profile, .by_share = by_share, .is_waker = is_waker };
	array_each(question, questions)
		arrput(asking.inquiries, (struct inquiry){ .question = question });
	struct error *error = inquire(&asking);
	array_each(inquiry, asking.inquiries) {
		arrfree(inquiry->edges);
		hmfree(inquiry->activities);
	}
	arrfree(asking.inquiries);
	return error;
}
