#include "analysis/path/timeline.h"

#include "base/clock.h"
#include "base/search.h"

#define NEGLIGIBLE_WAITING 0.001
/* An exiting thread runs for no longer than this once it has told its parent. */
#define LAST_BREATH_NS (5 * NS_PER_MS)
/* The threads of a process that exits are all gone within this. */
#define GROUP_EXIT_NS (250 * NS_PER_MS)
#define MOST_GENERATIONS 8

/* What is gathered of a thread before its lane can be laid out. */
struct draft {
	struct turn *turns;
	uint64_t switches;
	double unplaced_ns; /* waiting that its totals have, and no turn or open wait */
	bool has_span;
};

struct gathering {
	struct timeline *timeline;
	struct draft *drafts;
};

static void take_span(struct gathering *gathering, const struct span *span)
{
	struct lane *lane = &gathering->timeline->lanes[span->thread];
	struct draft *draft = &gathering->drafts[span->thread];
	if (!draft->has_span)
		lane->start_ns = span->start_ns;
	draft->has_span = true;
	draft->switches += span->switches;
	lane->end_ns = MAX(span_end_ns(span), lane->start_ns);
	draft->unplaced_ns += span->state_ns[STATE_RUNNABLE] + span->state_ns[STATE_BLOCKED];
	lane->is_gone = span->next_state == STATE_GONE;
}

static void gather(void *context, const struct event *event)
{
	struct gathering *gathering = context;
	if (event->type == EVENT_TURN) {
		struct draft *draft = &gathering->drafts[event->turn.thread];
		arrput(draft->turns, event->turn);
		draft->unplaced_ns -= event->turn.runnable_ns + event->turn.blocked_ns;
	} else if (event->type == EVENT_SPAN) {
		take_span(gathering, &event->span);
	} else if (event->type == EVENT_SAMPLE) {
		const struct sample *sample = &event->sample;
		struct sighting sighting = { *sample, sample_weight_ns(sample) };
		if (sample_is_exact(sample))
			sighting.spare_ns = 0;
		if (sample->flags & SAMPLE_OPEN)
			gathering->drafts[sample->thread].unplaced_ns -= sample->duration_ns;
		arrput(gathering->timeline->lanes[sample->thread].sightings, sighting);
	}
}

static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;
	return COMPARE(a->sample.start_ns, b->sample.start_ns);
}

struct index_range lane_sightings_in(const struct lane *lane, uint64_t start_ns, uint64_t end_ns)
{
	const struct sighting *all = lane->sightings;
	return (struct index_range){
		search_first(i, arrlenu(all), all[i].sample.start_ns >= start_ns),
		search_first(i, arrlenu(all), all[i].sample.start_ns >= end_ns)
	};
}

struct lane_slice *lane_slice_at(const struct lane *lane, uint64_t time_ns)
{
	if (time_ns < lane->start_ns || time_ns >= lane->end_ns)
		return NULL;
	return &lane->slices[search_first(i, arrlenu(lane->slices),
					  lane->slices[i].start_ns > time_ns) -
			     1];
}

/* Lays slices end to end, so that times which disagree can make neither a gap nor an overlap. */
struct layer {
	struct lane *lane;
	uint64_t at_ns;
	size_t sighting;       /* those before it lie behind at_ns */
	bool gaps_are_running; /* the turns that are missing hide no waiting to speak of */
};

static void lay(struct layer *layer, struct lane_slice slice, uint64_t end_ns)
{
	end_ns = MIN(end_ns, layer->lane->end_ns);
	if (end_ns <= layer->at_ns)
		return;
	slice.start_ns = slice.follow_ns = layer->at_ns;
	arrput(layer->lane->slices, slice);
	layer->at_ns = end_ns;
}

/* Where turns are missing, the long waits are still known. */
static void lay_untraced(struct layer *layer, uint64_t end_ns)
{
	const struct lane *lane = layer->lane;
	for (; layer->sighting < arrlenu(lane->sightings); layer->sighting++) {
		const struct sample *sample = &lane->sightings[layer->sighting].sample;
		if (sample->start_ns >= end_ns)
			break;
		if (!sample->start_ns || sample->state == STATE_RUNNING || !sample_is_exact(sample))
			continue;
		lay(layer, (struct lane_slice){ .state = STATE_UNKNOWN }, sample->start_ns);
		lay(layer,
		    (struct lane_slice){ .state = sample->state, .sighting = layer->sighting + 1 },
		    MIN(sample->start_ns + sample->duration_ns, end_ns));
	}
	lay(layer, (struct lane_slice){ .state = STATE_UNKNOWN }, end_ns);
}

static struct lane_slice traced_slice(enum thread_state state, const struct turn *turn)
{
	return (struct lane_slice){
		.state = state, .is_traced = true, .wait = turn->wait, .cpu = turn->cpu
	};
}

static void lay_turn(struct layer *layer, const struct turn *before, const struct turn *turn)
{
	uint64_t woken_ns = turn->start_ns - MIN(turn->runnable_ns, turn->start_ns);
	uint64_t left_ns = woken_ns - MIN(turn->blocked_ns, woken_ns);
	if (turn->wait <= before->wait + 1 || layer->gaps_are_running)
		lay(layer, traced_slice(STATE_RUNNING, before), left_ns);
	else
		lay_untraced(layer, left_ns);

	struct lane_slice blocked = traced_slice(STATE_BLOCKED, turn);
	blocked.waker_type = turn->waker_type;
	if (turn->waker_type == WAKER_THREAD && turn->waker != turn->thread)
		blocked.waker = turn->waker;
	if (!turn->wait && !turn->blocked_ns)
		layer->lane->parent = blocked.waker;
	lay(layer, blocked, woken_ns);

	struct lane_slice runnable = traced_slice(STATE_RUNNABLE, turn);
	runnable.is_preemption = turn->waker_type == WAKER_UNKNOWN && !turn->blocked_ns;
	lay(layer, runnable, turn->start_ns);
}

/* A wait that never ended has no turn, but it has a sample. */
static void lay_last_turn(struct layer *layer, const struct turn *last)
{
	struct lane_slice slice = traced_slice(STATE_RUNNING, last);
	array_each(sighting, layer->lane->sightings) {
		const struct sample *sample = &sighting->sample;
		if (sample->state == STATE_RUNNING || !sample->start_ns ||
		    sample->start_ns + sample->duration_ns / 2 <= layer->at_ns ||
		    !(sample->flags & SAMPLE_OPEN))
			continue;
		lay(layer, slice, sample->start_ns);
		slice.state = sample->state;
		slice.wait = sample->wait;
	}
	lay(layer, slice, layer->lane->end_ns);
}

static void match_sightings(struct lane *lane)
{
	array_each(sighting, lane->sightings) {
		const struct sample *sample = &sighting->sample;
		struct lane_slice *slice =
			lane_slice_at(lane, sample->start_ns + sample->duration_ns / 2);
		if (!slice || !slice->is_traced || slice->state != sample->state)
			continue;
		if (sample->state != STATE_RUNNING && slice->wait == (uint32_t)sample->wait)
			slice->sighting = sighting - lane->sightings + 1;
		double length_ns = slice_end_ns(lane, slice) - slice->start_ns;
		sighting->spare_ns = MAX(sighting->spare_ns - length_ns, 0);
	}
}

static void lay_lane(struct lane *lane, const struct draft *draft, bool has_timeline)
{
	array_sort(lane->sightings, compare_sightings);
	struct layer layer = { .lane = lane, .at_ns = lane->start_ns };
	layer.gaps_are_running =
		has_timeline &&
		draft->unplaced_ns <= NEGLIGIBLE_WAITING * (lane->end_ns - lane->start_ns);
	const struct turn *before = &(struct turn){ 0 };
	array_each(turn, draft->turns) {
		lay_turn(&layer, before, turn);
		before = turn;
	}
	if (layer.gaps_are_running || (has_timeline && draft->switches <= before->wait + 1))
		lay_last_turn(&layer, before);
	else
		lay_untraced(&layer, lane->end_ns);
	match_sightings(lane);
}

struct family {
	struct timeline *timeline;
	uint64_t *exiting_ns;	 /* by thread_id: a wake-up from then on is part of its exit */
	thread_id *main_threads; /* by process_id */
};

static uint64_t find_exit(const struct lane *lane)
{
	if (!lane->is_gone)
		return UINT64_MAX;
	uint64_t left_ns = LAST_BREATH_NS;
	for (size_t i = arrlenu(lane->slices); i-- > 0;) {
		const struct lane_slice *slice = &lane->slices[i];
		uint64_t end_ns = slice_end_ns(lane, slice), length_ns = end_ns - slice->start_ns;
		if (slice->state == STATE_BLOCKED)
			return end_ns;
		if (slice->state == STATE_RUNNABLE)
			continue;
		if (length_ns >= left_ns)
			return end_ns - left_ns;
		left_ns -= length_ns;
	}
	return lane->start_ns;
}

/* The child of `ancestor` that the thread is, or descends from; else NULL. */
static const struct lane *find_child(const struct timeline *timeline, thread_id ancestor,
				     thread_id id)
{
	for (int generation = 0; id && generation < MOST_GENERATIONS; generation++) {
		if (timeline->lanes[id].parent == ancestor)
			return &timeline->lanes[id];
		id = timeline->lanes[id].parent;
	}
	return NULL;
}

/* A parent is told by whichever thread dies last, though that may have been idle all along. */
static thread_id find_cause(const struct family *family, thread_id waiter, thread_id waker)
{
	const struct thread *threads = family->timeline->recording->dictionary.threads;
	const struct lane *lanes = family->timeline->lanes;
	thread_id leader = family->main_threads[threads[waker].process];
	bool went_together = leader && threads[waiter].process != threads[waker].process &&
			     lanes[leader].is_gone &&
			     lanes[leader].end_ns + GROUP_EXIT_NS >= lanes[waker].end_ns;
	return went_together ? leader : waker;
}

static void mark_lane(const struct family *family, thread_id id)
{
	struct lane *lane = &family->timeline->lanes[id];
	/* Before each slice: the time in joins, less the time running or in other waits. */
	AUTO_FREE int64_t *balances_ns = xcalloc(arrlenu(lane->slices) + 1, sizeof *balances_ns);
	for (size_t i = 0; i < arrlenu(lane->slices); i++) {
		struct lane_slice *slice = &lane->slices[i];
		uint64_t end_ns = slice_end_ns(lane, slice);
		const struct lane *child =
			slice->waker && end_ns >= family->exiting_ns[slice->waker]
				? find_child(family->timeline, id, slice->waker)
				: NULL;
		int64_t length_ns = slice->state == STATE_RUNNABLE ? 0 : end_ns - slice->start_ns;
		balances_ns[i + 1] = balances_ns[i] + (child ? length_ns : -length_ns);
		if (!child)
			continue;
		slice->is_join = true;
		slice->waker = find_cause(family, id, slice->waker);
		const struct lane_slice *forking = lane_slice_at(lane, child->start_ns);
		if (forking && forking < slice &&
		    balances_ns[i] > balances_ns[forking - lane->slices + 1])
			slice->follow_ns = child->start_ns;
	}
}

/*
 * Recognises waits for the end of a child, whichever system call they were made in. A parent that
 * does little but collect children, as make does, is woken by each of them, yet the last one held
 * it up from its fork on: there follow_ns moves back to the fork.
 */
static void mark_joins(struct timeline *timeline)
{
	const struct dictionary *dictionary = &timeline->recording->dictionary;
	AUTO_FREE uint64_t *exiting_ns = xcalloc(timeline->lane_count, sizeof *exiting_ns);
	AUTO_FREE thread_id *main_threads =
		xcalloc(dictionary_size(dictionary, TABLE_PROCESS), sizeof *main_threads);
	for (thread_id id = 1; id < timeline->lane_count; id++) {
		const struct thread *thread = &dictionary->threads[id];
		exiting_ns[id] = find_exit(&timeline->lanes[id]);
		if (thread->tid == dictionary->processes[thread->process].pid)
			main_threads[thread->process] = id;
	}
	for (thread_id id = 1; id < timeline->lane_count; id++)
		mark_lane(&(struct family){ timeline, exiting_ns, main_threads }, id);
}

struct error *timeline_init_with_query(struct timeline *timeline, struct recording *recording,
				       struct window window, struct query *query,
				       const struct filter *filter)
{
	size_t count = dictionary_size(&recording->dictionary, TABLE_THREAD);
	*timeline = (struct timeline){ .recording = recording,
				       .window = window,
				       .lanes = xcalloc(count, sizeof *timeline->lanes),
				       .lane_count = count };
	AUTO_FREE struct draft *drafts = xcalloc(count, sizeof *drafts);
	struct gathering gathering = { timeline, drafts };
	struct error *error =
		query ? query_init_keeping(query, recording, filter, gather, &gathering)
		      : recording_replay(recording, gather, &gathering);
	for (thread_id id = 0; id < count; id++) {
		lay_lane(&timeline->lanes[id], &drafts[id], recording_has(recording, HAS_TIMELINE));
		arrfree(drafts[id].turns);
	}
	mark_joins(timeline);
	return error;
}

struct error *timeline_init(struct timeline *timeline, struct recording *recording,
			    struct window window)
{
	return timeline_init_with_query(timeline, recording, window, NULL, NULL);
}

void timeline_deinit(struct timeline *timeline)
{
	for (thread_id id = 0; id < timeline->lane_count; id++) {
		arrfree(timeline->lanes[id].slices);
		arrfree(timeline->lanes[id].sightings);
	}
	free(timeline->lanes);
}
