#include "analysis/path/timeline.h"

#include "analysis/path/joins.h"

#define NEGLIGIBLE_WAITING 0.001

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
	double inside_ns =
		window_overlap_ns(gathering->timeline->window, span->start_ns, lane->end_ns);
	for (int state = 0; inside_ns > 0 && state < STATE_COUNT; state++)
		lane->state_ns[state] +=
			inside_ns * span->state_ns[state] / (lane->end_ns - span->start_ns);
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

static size_t count_sightings_before(const struct lane *lane, uint64_t time_ns)
{
	size_t low = 0, high = arrlenu(lane->sightings);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (lane->sightings[middle].sample.start_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct index_range lane_sightings_in(const struct lane *lane, uint64_t start_ns, uint64_t end_ns)
{
	size_t first = count_sightings_before(lane, start_ns), end = first;
	while (end < arrlenu(lane->sightings) && lane->sightings[end].sample.start_ns < end_ns)
		end++;
	return (struct index_range){ first, end };
}

struct lane_slice *lane_slice_at(const struct lane *lane, uint64_t time_ns)
{
	if (time_ns < lane->start_ns || time_ns >= lane->end_ns)
		return NULL;
	size_t low = 0, high = arrlenu(lane->slices);
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		if (lane->slices[middle].start_ns <= time_ns)
			low = middle;
		else
			high = middle;
	}
	return &lane->slices[low];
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

struct error *timeline_init(struct timeline *timeline, struct recording *recording,
			    struct window window)
{
	size_t count = dictionary_size(&recording->dictionary, TABLE_THREAD);
	*timeline = (struct timeline){ .recording = recording,
				       .window = window,
				       .lanes = xcalloc(count, sizeof *timeline->lanes),
				       .lane_count = count };
	AUTO_FREE struct draft *drafts = xcalloc(count, sizeof *drafts);
	struct error *error =
		recording_replay(recording, gather, &(struct gathering){ timeline, drafts });
	for (thread_id id = 0; id < count; id++) {
		lay_lane(&timeline->lanes[id], &drafts[id], recording->first_chunk.has_timeline);
		arrfree(drafts[id].turns);
	}
	mark_joins(timeline);
	return error;
}

void timeline_deinit(struct timeline *timeline)
{
	for (thread_id id = 0; id < timeline->lane_count; id++) {
		arrfree(timeline->lanes[id].slices);
		arrfree(timeline->lanes[id].sightings);
	}
	free(timeline->lanes);
}
