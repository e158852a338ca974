#include "analysis/requests/stretches.h"

#include <math.h>

#include "base/clock.h"

/* How often chance may make one long stretch of a thread's many short ones. */
#define FALSE_ALARMS 0.001
/* Chance makes one gap in 250 longer than this. */
#define MOST_MEDIANS 8
/* Every engine finds a wait of this length, and knows where it was. */
#define PLACED_WAIT_NS (10 * NS_PER_MS)

/* A wait that ends a stretch. */
struct rest {
	struct window window;
	bool is_estimated;
	/* Since the rest before, where there are no turns: time in waits whose place is known. */
	double placed_ns;
	bool follows_samples; /* there are no turns just before it */
	bool is_end;	      /* no wait, but the end of the recording */
};

/* One thread's part of the query's slices. */
struct reading {
	const struct query *query;
	const struct slice *next, *end;
	struct rest *rests;   /* stb_ds array, in order */
	double placed_ns;     /* for the next rest */
	double drawn, hidden; /* short rests that were sampled, and how many those stand for */
};

static void add_sampled_rests(struct reading *reading, struct window window)
{
	for (; reading->next < reading->end && reading->next->start_ns < window.to_ns;
	     reading->next++) {
		const struct slice *slice = reading->next;
		struct rest rest = { { MAX(slice->start_ns, window.from_ns),
				       MIN(slice->end_ns, window.to_ns) },
				     .is_estimated = slice->type != SLICE_EXACT };
		if (rest.window.from_ns >= rest.window.to_ns)
			continue;
		bool is_drawn = rest.is_estimated && slice->length_ns < PLACED_WAIT_NS;
		if (slice_role(reading->query, slice).ends_stretch) {
			reading->drawn += is_drawn;
			reading->hidden += is_drawn ? MAX(slice->waits, 1) : 0;
			rest.placed_ns = reading->placed_ns;
			rest.follows_samples = true;
			reading->placed_ns = 0;
			arrput(reading->rests, rest);
		} else if (!is_drawn) {
			reading->placed_ns += rest.window.to_ns - rest.window.from_ns;
		}
		if (slice->end_ns > window.to_ns)
			break;
	}
}

/* A wait too short to have been sampled is taken to be like the nearest that was. */
static void add_wait(struct reading *reading, struct slice_index *index, struct interval wait,
		     bool is_sampled)
{
	const struct slice *likest = find_likest_slice(index, &wait);
	if (likest && slice_role(reading->query, likest).ends_stretch)
		arrput(reading->rests, ((struct rest){ wait.window, .is_estimated = !is_sampled }));
}

static void find_rests(struct reading *reading, struct slice_index *index, const struct lane *lane,
		       thread_id thread)
{
	array_each(slice, lane->slices) {
		struct window window = { slice->start_ns, slice_end_ns(lane, slice) };
		struct interval wait = { thread, window, true, STATE_BLOCKED, slice->waker_type };
		if (!slice->is_traced)
			add_sampled_rests(reading, window);
		else if (slice->state == STATE_BLOCKED)
			add_wait(reading, index, wait, slice->sighting);
	}
	if (lane->slices && !lane->is_gone)
		arrput(reading->rests,
		       ((struct rest){ { lane->end_ns, lane->end_ns },
				       .placed_ns = reading->placed_ns,
				       .follows_samples = !arrlast(lane->slices).is_traced,
				       .is_end = true }));
}

static int compare_lengths(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

/* The mean of the stretches that lie between sampled rests, in which stalls count for little. */
static double find_usual_ns(const struct reading *reading)
{
	AUTO_ARRAY double *gaps_ns = NULL;
	for (size_t i = 1; i < arrlenu(reading->rests); i++) {
		const struct rest *rest = &reading->rests[i];
		if (rest->follows_samples && !rest->is_end &&
		    rest->window.from_ns > rest[-1].window.to_ns)
			arrput(gaps_ns, rest->window.from_ns - rest[-1].window.to_ns);
	}
	array_sort(gaps_ns, compare_lengths);
	double sum_ns = 0;
	array_each(gap_ns, gaps_ns)
		sum_ns += MIN(*gap_ns, MOST_MEDIANS * gaps_ns[arrlen(gaps_ns) / 2]);
	return reading->drawn ? sum_ns / reading->hidden : 0;
}

/*
 * A gap between sampled rests may hold many more that chance left out. If that explains it, it
 * stands for as many usual stretches as fit into it.
 */
static struct stretch discount(const struct reading *reading, double usual_ns,
			       struct stretch stretch)
{
	double count = (stretch.window.to_ns - stretch.window.from_ns) / usual_ns;
	double missed = 1 - reading->drawn / (reading->hidden + 1);
	if (count <= 1 || reading->drawn * pow(missed, count - 1) < FALSE_ALARMS)
		return stretch;
	stretch.window.to_ns = stretch.window.from_ns + (uint64_t)ceil(usual_ns);
	stretch.weight = count;
	stretch.is_estimated = true;
	return stretch;
}

static void add_stretches(struct stretch **stretches, const struct timeline *timeline,
			  const struct reading *reading, thread_id thread)
{
	double usual_ns = find_usual_ns(reading);
	uint64_t longest_ns = 0;
	for (size_t i = 1; i < arrlenu(reading->rests); i++) {
		const struct rest *before = &reading->rests[i - 1], *after = before + 1;
		struct stretch stretch = { thread,
					   { before->window.to_ns, after->window.from_ns },
					   1,
					   before->is_estimated || after->is_estimated,
					   after->is_end };
		uint64_t from_ns = stretch.window.from_ns;
		if (from_ns >= stretch.window.to_ns ||
		    !window_overlap_ns(timeline->window, from_ns, from_ns + 1))
			continue;
		bool may_hide_rests = usual_ns > 0 && after->follows_samples &&
				      2 * after->placed_ns < stretch.window.to_ns - from_ns;
		stretch = may_hide_rests ? discount(reading, usual_ns, stretch) : stretch;
		uint64_t ns = stretch.window.to_ns - from_ns;
		if (!stretch.is_open || (longest_ns && ns > longest_ns && stretch.weight == 1))
			arrput(*stretches, stretch);
		longest_ns = MAX(longest_ns, ns);
	}
}

struct stretch *list_stretches(const struct timeline *timeline, struct slice_index *index)
{
	const struct query *query = index->query;
	struct stretch *stretches = NULL;
	for (size_t first = 0, end = 0; first < arrlenu(query->slices); first = end) {
		thread_id thread = query->slices[first].thread;
		while (end < arrlenu(query->slices) && query->slices[end].thread == thread)
			end++;
		struct reading reading = { query, query->slices + first,
					   .end = query->slices + end };
		find_rests(&reading, index, &timeline->lanes[thread], thread);
		add_stretches(&stretches, timeline, &reading, thread);
		arrfree(reading.rests);
	}
	return stretches;
}
