#include "analysis/requests/stretches.h"

#include <math.h>

#include "base/clock.h"

/* How often chance may make one long stretch of a thread's many short ones. */
#define FALSE_ALARMS 0.001
/* Every engine finds a wait of this length, and knows where it was. */
#define PLACED_WAIT_NS (10 * NS_PER_MS)

/* A wait that ends a stretch. */
struct rest {
	struct window window;
	bool is_estimated;
};

/* One thread's part of the query's slices. */
struct reading {
	const struct query *query;
	const struct slice *next, *end;
	struct rest *rests; /* stb_ds array, in order */
	/* Where there are no turns: the busy time, and the short rests that were seen in it. */
	double untraced_ns, drawn, hidden;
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
		if (!slice_role(reading->query, slice).ends_stretch) {
			reading->untraced_ns += slice->ns * slice_part_in(slice, window);
		} else {
			bool is_drawn = rest.is_estimated && slice->length_ns < PLACED_WAIT_NS;
			reading->drawn += is_drawn;
			reading->hidden += is_drawn ? MAX(slice->waits, 1) : 0;
			arrput(reading->rests, rest);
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
		arrput(reading->rests, ((struct rest){ wait.window, !is_sampled }));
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
}

/*
 * Where short rests were only sampled, their gaps are as long as chance makes them. One that chance
 * explains stands for as many ordinary stretches as fit into it.
 */
static struct stretch discount(const struct reading *reading, struct stretch stretch)
{
	double length_ns = stretch.window.to_ns - stretch.window.from_ns;
	double usual_ns = reading->untraced_ns / reading->hidden;
	double by_chance = reading->drawn * exp(-length_ns * reading->drawn / reading->untraced_ns);
	if (by_chance < FALSE_ALARMS || length_ns <= usual_ns)
		return stretch;
	stretch.window.to_ns = stretch.window.from_ns + (uint64_t)ceil(usual_ns);
	stretch.weight = length_ns / usual_ns;
	stretch.is_estimated = true;
	return stretch;
}

static void add_stretches(struct stretch **stretches, const struct timeline *timeline,
			  const struct reading *reading, thread_id thread)
{
	for (size_t i = 1; i < arrlenu(reading->rests); i++) {
		const struct rest *before = &reading->rests[i - 1], *after = before + 1;
		struct stretch stretch = { thread,
					   { before->window.to_ns, after->window.from_ns },
					   1,
					   before->is_estimated || after->is_estimated };
		uint64_t from_ns = stretch.window.from_ns;
		if (from_ns >= stretch.window.to_ns ||
		    !window_overlap_ns(timeline->window, from_ns, from_ns + 1))
			continue;
		const struct lane_slice *first = lane_slice_at(&timeline->lanes[thread], from_ns);
		bool may_hide_rests = reading->drawn && reading->untraced_ns > 0 && !first->is_traced;
		arrput(*stretches, may_hide_rests ? discount(reading, stretch) : stretch);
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
		struct reading reading = { query, query->slices + first, .end = query->slices + end };
		find_rests(&reading, index, &timeline->lanes[thread], thread);
		add_stretches(&stretches, timeline, &reading, thread);
		arrfree(reading.rests);
	}
	return stretches;
}
