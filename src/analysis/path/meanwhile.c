#include "analysis/path/meanwhile.h"

#include "base/containers.h"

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

struct activity {
	uint32_t state, kind;
	string_id function; /* 0 for all of them together */
};

struct inquiry {
	struct meanwhile *question;
	double unpicked_ns, picked_ns;
	struct edge *edges;
	struct {
		struct activity key;
		double value;
	} * activities;
};

struct inquest {
	const struct profile *profile;
	struct inquiry *inquiries;
	struct {
		struct origin key;
		struct inquiry *value;
	} * by_origin;
	bool *is_waker; /* by thread_id */
};

static void pick_wait(void *context, const struct event *event)
{
	struct inquest *inquest = context;
	const struct profile *profile = inquest->profile;
	const struct sample *sample = &event->sample;
	if (event->type != EVENT_SAMPLE || sample->waker.type != WAKER_THREAD ||
	    !sample->start_ns || !sample->duration_ns)
		return;
	struct origin origin = sample_origin(sample, profile->filter);
	struct inquiry *inquiry = hmget(inquest->by_origin, origin);
	if (!inquiry ||
	    waker_name(profile->dictionary, &sample->waker) != inquiry->question->waker_name)
		return;
	double stride_ns = times_total_ns(&inquiry->question->row->times) / PICKS;
	double weight_ns = sample_weight_ns(sample);
	if (weight_ns < stride_ns) {
		inquiry->unpicked_ns += weight_ns;
		if (inquiry->unpicked_ns < stride_ns)
			return;
		inquiry->unpicked_ns -= stride_ns;
		weight_ns = stride_ns;
	}
	inquiry->picked_ns += weight_ns;
	struct edge edge = { .waker = sample->waker.thread,
			     .time_ns = sample->start_ns,
			     .step = weight_ns / sample->duration_ns };
	arrput(inquiry->edges, edge);
	edge.time_ns += sample->duration_ns;
	edge.step = -edge.step;
	arrput(inquiry->edges, edge);
	inquest->is_waker[edge.waker] = true;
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
	size_t low = 0;
	for (size_t high = arrlenu(edges); low < high;) {
		size_t middle = (low + high) / 2;
		if (compare_edges(&edges[middle], &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && edges[low - 1].waker == waker ? advance(edges[low - 1], time_ns) : wanted;
}

/* For how long the sample's thread was waited for, in all the time that the sample stands for. */
static double waited_during(const struct edge *edges, const struct sample *sample)
{
	struct edge start = edge_at(edges, sample->thread, sample->start_ns);
	if (!sample->duration_ns)
		return start.level * sample_weight_ns(sample);
	struct edge end = edge_at(edges, sample->thread, sample->start_ns + sample->duration_ns);
	return (end.waited_ns - start.waited_ns) * sample_weight_ns(sample) / sample->duration_ns;
}

static void add_activity(struct inquiry *inquiry, struct activity activity, double ns)
{
	ns += hmget(inquiry->activities, activity);
	hmput(inquiry->activities, activity, ns);
}

static void match_sample(void *context, const struct event *event)
{
	struct inquest *inquest = context;
	const struct profile *profile = inquest->profile;
	const struct sample *sample = &event->sample;
	if (event->type != EVENT_SAMPLE || !sample->start_ns || !inquest->is_waker[sample->thread])
		return;
	array_each(inquiry, inquest->inquiries) {
		double ns = waited_during(inquiry->edges, sample);
		if (ns < 1)
			continue;
		struct activity activity = { .state = sample->state,
					     .kind = sample_origin(sample, profile->filter).kind };
		add_activity(inquiry, activity, ns);
		struct site site = sites_find(&profile->sites, sample->user_stack, sample->state);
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

static struct error *inquire(struct inquest *inquest)
{
	array_each(inquiry, inquest->inquiries)
		array_each(share, inquiry->question->row->shares)
			hmput(inquest->by_origin, (*share)->origin, inquiry);
	TRY(recording_replay(inquest->profile->recording, pick_wait, inquest));
	array_each(inquiry, inquest->inquiries)
		integrate(inquiry->edges);
	TRY(recording_replay(inquest->profile->recording, match_sample, inquest));
	array_each(inquiry, inquest->inquiries)
		answer(inquiry);
	return NULL;
}

struct error *find_meanwhile(const struct profile *profile, struct meanwhile *questions)
{
	if (!arrlen(questions))
		return NULL;
	AUTO_FREE bool *is_waker =
		xcalloc(dictionary_size(profile->dictionary, TABLE_THREAD), sizeof *is_waker);
	struct inquest inquest = { .profile = profile, .is_waker = is_waker };
	array_each(question, questions)
		arrput(inquest.inquiries, (struct inquiry){ .question = question });
	struct error *error = inquire(&inquest);
	array_each(inquiry, inquest.inquiries) {
		arrfree(inquiry->edges);
		hmfree(inquiry->activities);
	}
	arrfree(inquest.inquiries);
	hmfree(inquest.by_origin);
	return error;
}
