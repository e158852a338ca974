#include "analysis/path/ties.h"

#include <string.h>

/* So many of a thread's last samples say which loop it was in. */
#define LAST_SAMPLES 4

struct feed {
	struct feed_key {
		thread_id consumer, feeder;
	} key;
	uint64_t last_ns;      /* of the wake-ups that show it */
	uint64_t last_sure_ns; /* of those whose direction is known, or 0 */
};

struct tying {
	const struct path *path;
	const struct lane *lanes;
	const struct savings *savings;
	struct feed *feeds; /* stb_ds map */
	struct tie *ties;
};

/* The last sign of a thread in its own code. Its exit may kill other threads after that. */
static uint64_t last_seen_ns(const struct dictionary *dictionary, const struct lane *lane)
{
	for (size_t i = arrlenu(lane->sightings); i-- > 0;) {
		const struct sample *sample = &lane->sightings[i].sample;
		const struct frame *leaf =
			&dictionary->frames[dictionary->stacks[sample->user_stack].leaf];
		if (sample->state != STATE_RUNNABLE && sample->user_stack &&
		    leaf->type != FRAME_MARKER)
			return sample->start_ns;
	}
	return 0;
}

/* A thread that waits to write feeds its waker. */
static void note_feed(struct tying *tying, const struct tie *tie, const struct sample *sample)
{
	const char *operation = dictionary_text(&tying->path->timeline->recording->dictionary,
						sample ? sample->operation : 0);
	bool is_writing = strcmp(operation, "write") == 0 || strcmp(operation, "send") == 0;
	struct feed_key key = { is_writing ? tie->source : tie->thread,
				is_writing ? tie->thread : tie->source };
	if (hmgeti(tying->feeds, key) < 0)
		hmputs(tying->feeds, (struct feed){ .key = key });
	struct feed *feed = hmgetp(tying->feeds, key);
	feed->last_ns = MAX(feed->last_ns, tie->time_ns);
	if (sample && (sample->kind == KIND_PIPE || sample->kind == KIND_NETWORK))
		feed->last_sure_ns = MAX(feed->last_sure_ns, tie->time_ns);
}

static enum tie_type type_of_wait(const struct tying *tying, thread_id id,
				  const struct lane_slice *slice, uint64_t seen_ns)
{
	enum wait_kind kind = likely_kind(tying->savings, id, slice);
	if (kind == KIND_LOCK)
		return TIE_UNLOCK;
	bool carries_nothing = slice->is_join || kind == KIND_CHILD || kind == KIND_DISK ||
			       kind == KIND_PAGE_FAULT || kind == KIND_SLEEP ||
			       kind == KIND_STOPPED || kind == KIND_GC || kind == KIND_MEMORY;
	/* The exit of a process wakes its threads too. */
	const struct lane *lane = &tying->lanes[id];
	bool is_killed = lane->is_gone && slice_end_ns(lane, slice) > seen_ns;
	return carries_nothing || is_killed ? TIE_WAKE : TIE_HAND_OVER;
}

static void tie_waits(struct tying *tying, thread_id id)
{
	const struct lane *lane = &tying->lanes[id];
	uint64_t seen_ns = last_seen_ns(&tying->path->timeline->recording->dictionary, lane);
	array_each(slice, lane->slices) {
		if (!slice->waker || slice->start_ns >= tying->path->window.to_ns)
			continue;
		struct tie tie = { slice_end_ns(lane, slice), slice->start_ns, id, slice->waker,
				   type_of_wait(tying, id, slice, seen_ns) };
		if (tie.type == TIE_HAND_OVER)
			note_feed(tying, &tie, slice_sample(lane, slice));
		if (tie.time_ns <= tying->path->window.from_ns)
			continue;
		arrput(tying->ties, tie);
		if (tie.type == TIE_UNLOCK)
			arrput(tying->ties, ((struct tie){ slice->start_ns, slice->start_ns, id,
							   slice->waker, TIE_LOCK }));
	}
}

struct ending {
	thread_id parent, child;
	uint64_t time_ns;
};

static int compare_endings(const void *left, const void *right)
{
	const struct ending *a = left, *b = right;
	return a->parent != b->parent ? COMPARE(a->parent, b->parent)
				      : COMPARE(a->time_ns, b->time_ns);
}

/*
 * A child that ends while its parent is busy, or waits for another, wakes nobody. It still must
 * have ended by the parent's next join, or failing that by the parent's own end.
 */
static void tie_endings(struct tying *tying, struct ending *endings)
{
	array_sort(endings, compare_endings);
	thread_id parent = 0;
	size_t next = 0;
	uint64_t seen_ns = 0;
	array_each(ending, endings) {
		const struct lane *lane = &tying->lanes[ending->parent];
		if (ending->parent != parent) {
			parent = ending->parent;
			next = 0;
			seen_ns = last_seen_ns(&tying->path->timeline->recording->dictionary, lane);
		}
		while (next < arrlenu(lane->slices) &&
		       (!lane->slices[next].is_join ||
			slice_end_ns(lane, &lane->slices[next]) < ending->time_ns))
			next++;
		bool has_join = next < arrlenu(lane->slices);
		uint64_t time_ns =
			has_join ? slice_end_ns(lane, &lane->slices[next]) : lane->end_ns;
		if ((has_join || ending->time_ns <= seen_ns) &&
		    time_ns <= tying->path->window.to_ns)
			arrput(tying->ties, ((struct tie){ time_ns, ending->time_ns, parent,
							   ending->child, TIE_OUTLIVE }));
	}
}

/* The first sign of what the thread was doing just before `end_ns`. */
static uint64_t find_loop_start(const struct lane *lane, uint64_t end_ns)
{
	size_t end = lane_sightings_in(lane, 0, end_ns).end;
	for (size_t i = 0; i < end; i++)
		for (size_t last = end - MIN(end, LAST_SAMPLES); last < end; last++)
			if (lane->sightings[i].sample.user_stack ==
			    lane->sightings[last].sample.user_stack)
				return lane->sightings[i].sample.start_ns;
	return UINT64_MAX;
}

/* Whether the thread had never waited there before. */
static bool is_new_wait(const struct lane *lane, const struct lane_slice *slice)
{
	const struct sample *sample = slice_sample(lane, slice);
	if (!sample)
		return false;
	for (const struct sighting *first = lane->sightings; &first->sample != sample; first++)
		if (first->sample.state == STATE_BLOCKED &&
		    first->sample.user_stack == sample->user_stack)
			return false;
	return true;
}

/*
 * A feeder that is ahead wakes nobody, so the timeline does not say which of its work the consumer
 * needed: perhaps all of it, and surely so if it went round one loop and then had no more to give.
 */
static void tie_feed(struct tying *tying, const struct feed *feed)
{
	const struct lane *consumer = &tying->lanes[feed->key.consumer];
	const struct lane *feeder = &tying->lanes[feed->key.feeder];
	struct window window = tying->path->window;
	uint64_t seen_ns = last_seen_ns(&tying->path->timeline->recording->dictionary, consumer);
	uint64_t until_ns = MIN(seen_ns, window.to_ns);
	const struct lane_slice *rest = lane_slice_at(feeder, until_ns);
	uint64_t worked_ns = !rest			    ? feeder->end_ns
			     : rest->state == STATE_BLOCKED ? rest->start_ns
							    : until_ns;
	if (worked_ns <= MAX(feed->last_ns, window.from_ns) || worked_ns > until_ns)
		return;
	struct tie tie = { worked_ns, worked_ns, feed->key.consumer, feed->key.feeder, TIE_FEED };
	arrput(tying->ties, tie);
	bool has_finished =
		rest ? rest->state == STATE_BLOCKED && is_new_wait(feeder, rest) : feeder->is_gone;
	if (!has_finished || !consumer->is_gone || seen_ns > window.to_ns ||
	    feed->last_sure_ns < find_loop_start(feeder, worked_ns))
		return;
	tie.time_ns = until_ns;
	tie.type = TIE_DRAIN;
	arrput(tying->ties, tie);
}

static int compare_ties(const void *left, const void *right)
{
	const struct tie *a = left, *b = right;
	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(a->type, b->type);
}

struct tie *list_ties(const struct path *path, const struct savings *savings)
{
	struct tying tying = { .path = path, .lanes = path->timeline->lanes, .savings = savings };
	uint64_t from_ns = path->window.from_ns;
	AUTO_ARRAY struct ending *endings = NULL;
	for (thread_id id = 0; id < path->timeline->lane_count; id++) {
		const struct lane *lane = &tying.lanes[id];
		tie_waits(&tying, id);
		if (lane->parent && lane->start_ns > from_ns)
			arrput(tying.ties, ((struct tie){ lane->start_ns, lane->start_ns, id,
							  lane->parent, TIE_BIRTH }));
		if (lane->parent && lane->is_gone && lane->end_ns > from_ns)
			arrput(endings, ((struct ending){ lane->parent, id, lane->end_ns }));
	}
	tie_endings(&tying, endings);
	map_each(feed, tying.feeds)
		tie_feed(&tying, feed);
	hmfree(tying.feeds);
	array_sort(tying.ties, compare_ties);
	return tying.ties;
}
