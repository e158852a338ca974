#include "query/layout.h"

#include <math.h>

#include "base/containers.h"
#include "base/search.h"
#include "query/tracks.h"

/* Timer ticks are also missed while interrupts are off or a hypervisor has the CPU. */
#define SYSTEMATIC_SLACK 1.25
/* Samples that are closer together than this leave no room for time without one. */
#define SHORTEST_SILENCE_NS NS_PER_MS
/* So many samples, over so long, tell how all of that time was spent. */
#define TELLING_SAMPLES 16
#define TELLING_NS (40 * NS_PER_MS)
#define MOST_FITTING_ROUNDS 8
/* Turns that miss a span's totals by more than this part of it are not all there. */
#define TIMELINE_SLACK 0.001
/* How long time without a sample waits for the first one. */
#define PATIENCE_NS (10 * NS_PER_S)

/* A part of a span between its placed waits. */
struct hole {
	uint64_t start_ns, end_ns;
	double before_ns; /* in the holes before it */
};

/* What is done with one state of a span. */
struct plan {
	double placed_ns, weight_ns, squared_weights;
	double uncertain_ns; /* of placed_ns: the ends of polled waits */
	double scale;	     /* of the drawn samples */
	double track_scale;  /* from its time to that of its track; 0 if the timeline is not used */
	double lost_ns, unsampled_ns;
	const struct slice *stand_in;
};

struct layout {
	struct slicer *slicer;
	struct life *life;
	const struct span *span;
	struct plan plans[STATE_COUNT];
	struct tracks tracks;
	size_t hole;	  /* none before it reaches past at_ns */
	double at_ns;	  /* counted through the holes */
	double silent_ns; /* lost or unsampled, in all states */
};

static uint32_t scatter(uint64_t number)
{
	return number * 0x9e3779b97f4a7c15 >> 32;
}

struct slice blank_slice(struct slicer *slicer, struct situation situation)
{
	uint64_t stacks = (uint64_t)scatter(situation.user_stack) + situation.kernel_stack;
	uint64_t mixed = (uint64_t)scatter(scatter(stacks) + situation.thread) + situation.object;
	uint32_t *recent = &slicer->recent[scatter(mixed * STATE_COUNT + situation.state) >>
					   (32 - RECENT_BITS)];
	if (!*slicer->situations ||
	    memcmp(&(*slicer->situations)[*recent], &situation, sizeof situation) != 0) {
		ptrdiff_t known = hmgeti(*slicer->situations, situation);
		if (known < 0)
			hmputs(*slicer->situations, (struct situation_entry){ situation });
		*recent = known < 0 ? hmlen(*slicer->situations) - 1 : known;
	}
	return (struct slice){ .thread = situation.thread,
			       .situation = *recent,
			       .state = situation.state,
			       .type = SLICE_SPREAD };
}

void emit_slice(struct slicer *slicer, const struct slice *slice)
{
	if (slice->ns > 0)
		slicer->sink.slice(slicer->sink.context, slice);
}

/* Emits it where it is, or else over an stb_ds array of places, which this frees. */
static void emit_over(struct slicer *slicer, const struct slice *slice, struct window *places)
{
	if (!places) {
		emit_slice(slicer, slice);
		return;
	}
	double whole_ns = 0;
	array_each(place, places)
		whole_ns += place->to_ns - place->from_ns;
	array_each(place, places) {
		struct slice part = slice_scale(slice, (place->to_ns - place->from_ns) / whole_ns);
		part.start_ns = place->from_ns;
		part.end_ns = place->to_ns;
		emit_slice(slicer, &part);
	}
	arrfree(places);
}

/* Gives the slice that time, as an estimate from its sample. */
static void estimate(struct slice *slice, uint64_t start_ns, uint64_t end_ns, double ns)
{
	slice->start_ns = start_ns;
	slice->end_ns = end_ns;
	slice->ns = slice->estimated_ns = ns;
	slice->waits = slice->length_ns ? ns / slice->length_ns : 0;
}

void stand_in_give_up(struct slicer *slicer, struct stand_in *stand_in, size_t count)
{
	for (size_t i = 0; i < count; i++)
		emit_over(slicer, &stand_in->waiting[i].slice, stand_in->waiting[i].places);
	if (count)
		arrdeln(stand_in->waiting, 0, count);
}

/* Another thread's sample gives only its stacks and kind, never its object or waker. */
static struct slice sample_for(struct slicer *slicer, const struct slice *sample, thread_id thread)
{
	if (sample->thread == thread)
		return *sample;
	struct situation situation = (*slicer->situations)[sample->situation].key;
	situation.thread = thread;
	situation.object = situation.operation = 0;
	struct slice pooled = blank_slice(slicer, situation);
	pooled.length_ns = sample->length_ns;
	return pooled;
}

void stand_in_explain(struct slicer *slicer, struct stand_in *stand_in,
		      const struct silence *unsampled)
{
	const struct slice *time = &unsampled->slice;
	if (!stand_in->sample.thread) {
		arrput(stand_in->waiting, *unsampled);
		const struct silence *waiting = stand_in->waiting;
		if (waiting->slice.start_ns + 2 * PATIENCE_NS < time->start_ns)
			stand_in_give_up(slicer, stand_in, (arrlenu(waiting) + 1) / 2);
	} else if (time->ns > stand_in->credit_ns) {
		emit_over(slicer, time, unsampled->places);
	} else {
		stand_in->credit_ns -= time->ns;
		struct slice slice = sample_for(slicer, &stand_in->sample, time->thread);
		estimate(&slice, time->start_ns, time->end_ns, time->ns);
		emit_over(slicer, &slice, unsampled->places);
	}
}

void stand_in_renew(struct slicer *slicer, struct stand_in *stand_in, const struct slice *sample)
{
	stand_in->sample = *sample;
	stand_in->credit_ns = LONGEST_DROUGHT * stand_in->threshold_ns;
	for (size_t i = arrlenu(stand_in->waiting); i-- > 0;)
		stand_in_explain(slicer, stand_in, &stand_in->waiting[i]);
	arrfree(stand_in->waiting);
	stand_in->credit_ns = LONGEST_DROUGHT * stand_in->threshold_ns;
}

/* Fills slicer->waits with the parts of placed waits that lie in the span, one after another. */
static void clip_waits(struct layout *layout, size_t *next)
{
	const struct slice *placed = layout->life->placed;
	uint64_t at_ns = layout->span->start_ns, end_ns = span_end_ns(layout->span);
	array_clear(layout->slicer->waits);
	for (; *next < arrlenu(placed) && placed[*next].start_ns < end_ns; ++*next) {
		struct slice wait = placed[*next];
		wait.start_ns = MAX(wait.start_ns, at_ns);
		wait.end_ns = MIN(wait.end_ns, end_ns);
		if (wait.end_ns > wait.start_ns) {
			arrput(layout->slicer->waits, wait);
			layout->plans[wait.state].placed_ns += wait.end_ns - wait.start_ns;
			layout->plans[wait.state].uncertain_ns +=
				wait.type == SLICE_DRAWN ? LONG_WAIT_NS : 0;
			at_ns = wait.end_ns;
		}
		if (placed[*next].end_ns > end_ns)
			break;
	}
}

/* The totals are right where waits exceed them. A wait then keeps the end at which it goes on. */
static void fit_wait(const struct layout *layout, struct slice *wait)
{
	const struct plan *plan = &layout->plans[wait->state];
	double total_ns = layout->span->state_ns[wait->state];
	/* Polled waits that are too long must not leave the short ones with nothing. */
	double part = plan->weight_ns / (plan->weight_ns + plan->placed_ns);
	double spared_ns = MIN(MIN(plan->uncertain_ns, plan->weight_ns), part * total_ns);
	double scale = MIN((total_ns - spared_ns) / plan->placed_ns, 1);
	uint64_t whole_ns = wait->end_ns - wait->start_ns;
	uint64_t ns = MIN((uint64_t)(scale * whole_ns), whole_ns);
	if (wait->end_ns == span_end_ns(layout->span))
		wait->start_ns = wait->end_ns - ns;
	wait->end_ns = wait->start_ns + ns;
	wait->ns = ns;
	/* A wait's ends and a span's are read off the clock moments apart. */
	wait->estimated_ns = wait->type == SLICE_EXACT && scale > 0.999 ? 0 : wait->ns;
	wait->waits = wait->type == SLICE_EXACT ? 1 : wait->ns / wait->length_ns;
}

/* A wait is one slice, however many spans it reaches through. */
static void emit_wait(struct slicer *slicer, struct life *life, struct slice wait)
{
	struct slice *last = &life->wait;
	bool is_same = !compare_by_sample(last, &wait);
	if (is_same && wait.type == SLICE_EXACT && last->ns > 0)
		wait.waits = 0;
	if (is_same && last->end_ns == wait.start_ns) {
		last->end_ns = wait.end_ns;
		last->ns += wait.ns;
		last->estimated_ns += wait.estimated_ns;
		last->waits += wait.waits;
		return;
	}
	emit_slice(slicer, last);
	*last = wait;
}

static void add_hole(struct slicer *slicer, uint64_t start_ns, uint64_t end_ns, double *before_ns)
{
	arrput(slicer->holes, ((struct hole){ start_ns, end_ns, *before_ns }));
	*before_ns += end_ns - start_ns;
}

static void place_waits(struct layout *layout)
{
	struct slicer *slicer = layout->slicer;
	uint64_t at_ns = layout->span->start_ns;
	double before_ns = 0, placed_ns[STATE_COUNT] = { 0 };
	array_clear(slicer->holes);
	array_each(wait, slicer->waits) {
		fit_wait(layout, wait);
		add_hole(slicer, at_ns, wait->start_ns, &before_ns);
		emit_wait(slicer, layout->life, *wait);
		placed_ns[wait->state] += wait->ns;
		at_ns = wait->end_ns;
	}
	add_hole(slicer, at_ns, span_end_ns(layout->span), &before_ns);
	for (int state = 0; state < STATE_COUNT; state++)
		layout->plans[state].placed_ns = placed_ns[state];
}

static void weigh(struct layout *layout, const struct slice *sample)
{
	struct plan *plan = &layout->plans[sample->state];
	plan->weight_ns += sample->ns;
	plan->squared_weights += sample->ns * sample->ns;
	/* Any one of them: the last would favour what a thread does before it sleeps. */
	uint64_t base_ns = layout->span->start_ns; /* a merge moves all times */
	if (!plan->stand_in ||
	    scatter(sample->seen_ns - base_ns) < scatter(plan->stand_in->seen_ns - base_ns))
		plan->stand_in = sample;
}

/* Drawn samples grow to fill the state's total, as far as chance explains the difference. */
static void plan_state(struct layout *layout, enum thread_state state)
{
	struct plan *plan = &layout->plans[state];
	struct stand_in *stand_in = &layout->life->stand_ins[state];
	double rest_ns = MAX(layout->span->state_ns[state] - plan->placed_ns, 0);
	plan->lost_ns = MIN(layout->span->lost_ns[state], rest_ns);
	plan->unsampled_ns = rest_ns - plan->lost_ns;
	/* The ends of a polled wait are uncertain, so it may have been a little longer. */
	array_each(wait, layout->slicer->waits)
		if (!plan->stand_in && wait->state == state && wait->type == SLICE_DRAWN)
			plan->stand_in = wait;
	if (plan->stand_in)
		stand_in_renew(layout->slicer, stand_in, plan->stand_in);
	if (plan->weight_ns > 0) {
		double plausible_ns = SYSTEMATIC_SLACK * plan->weight_ns +
				      4 * sqrt(plan->squared_weights) + stand_in->credit_ns;
		double drawn_ns = MIN(plan->unsampled_ns, plausible_ns);
		plan->scale = drawn_ns / plan->weight_ns;
		plan->unsampled_ns -= drawn_ns;
		stand_in->credit_ns = plan->unsampled_ns > 0 ? 0 : stand_in->credit_ns;
	}
	layout->silent_ns += plan->lost_ns + plan->unsampled_ns;
}

static uint64_t time_in_hole(const struct hole *hole, double at_ns)
{
	return MIN(hole->start_ns + (uint64_t)(at_ns - hole->before_ns + 0.5), hole->end_ns);
}

/* How much of the holes lies before a moment. */
static double holes_before(const struct hole *holes, uint64_t time_ns)
{
	const struct hole *hole =
		&holes[search_first(i, arrlenu(holes) - 1, holes[i].end_ns > time_ns)];
	return hole->before_ns + (MIN(MAX(time_ns, hole->start_ns), hole->end_ns) - hole->start_ns);
}

/* Lays `ns` of a sample evenly over the next `width_ns` of the holes. */
static void lay(struct layout *layout, const struct slice *sample, double ns, double width_ns,
		struct stand_in *stand_in)
{
	const struct hole *holes = layout->slicer->holes;
	struct track *track = &layout->tracks.of_states[sample->state];
	double track_scale = layout->plans[sample->state].track_scale;
	size_t last = arrlenu(holes) - 1;
	double at_ns = layout->at_ns, end_ns = at_ns + width_ns;
	while (layout->hole < last && holes[layout->hole + 1].before_ns <= at_ns)
		layout->hole++;
	for (size_t i = layout->hole; ns > 0 && at_ns < end_ns; i++) {
		double until_ns = i < last ? MIN(holes[i + 1].before_ns, end_ns) : end_ns;
		struct slice slice = *sample;
		estimate(&slice, time_in_hole(&holes[i], at_ns), time_in_hole(&holes[i], until_ns),
			 ns * (until_ns - at_ns) / width_ns);
		struct window *places =
			track_scale > 0 ? track_take(track, track_scale * slice.ns) : NULL;
		if (!stand_in)
			emit_over(layout->slicer, &slice, places);
		else if (slice.ns > 0)
			stand_in_explain(layout->slicer, stand_in,
					 &(struct silence){ slice, places });
		at_ns = until_ns;
	}
}

/* Nothing tells the order of lost and unsampled time, so each sort is everywhere in it. */
static void lay_silence(struct layout *layout, double width_ns)
{
	for (int state = 0; width_ns > 0 && state < STATE_COUNT; state++) {
		const struct plan *plan = &layout->plans[state];
		for (int is_lost = 0; is_lost <= 1; is_lost++) {
			double ns = is_lost ? plan->lost_ns : plan->unsampled_ns;
			if (ns <= 0)
				continue;
			struct situation situation = { layout->life->thread, .state = state,
						       .is_lost = is_lost };
			struct slice blank = blank_slice(layout->slicer, situation);
			lay(layout, &blank, ns * width_ns / layout->silent_ns, width_ns,
			    is_lost ? NULL : &layout->life->stand_ins[state]);
		}
	}
	layout->at_ns += width_ns;
}

/* Scales samples to the time in which they were taken. False if they fitted, or are too few. */
static bool fit_samples(struct layout *layout, struct slice *first, struct slice *end,
			double room_ns)
{
	double ns = 0;
	for (const struct slice *sample = first; sample < end; sample++)
		ns += sample->ns * layout->plans[sample->state].scale;
	double excess_ns =
		layout->silent_ns < SHORTEST_SILENCE_NS ? fabs(ns - room_ns) : ns - room_ns;
	/* Where their time ends is known only to within one of them. */
	if (end - first < TELLING_SAMPLES / 2 || room_ns <= 0 || ns <= 0 ||
	    excess_ns < ns / (end - first))
		return false;
	for (struct slice *sample = first; sample < end; sample++)
		sample->ns *= room_ns / ns;
	return true;
}

static double place_of(const struct layout *layout, const struct slice *sample)
{
	return holes_before(layout->slicer->holes, sample->seen_ns + sample->length_ns / 2);
}

/* The same, a few at a time, for those in a part of the holes. */
static bool fit_between(struct layout *layout, struct slice *first, struct slice *end,
			double from_ns, double to_ns)
{
	bool has_changed = false;
	for (ptrdiff_t count = TELLING_SAMPLES; count + TELLING_SAMPLES <= end - first;
	     count += TELLING_SAMPLES) {
		double cut_ns =
			(place_of(layout, first + count - 1) + place_of(layout, first + count)) / 2;
		if (cut_ns - from_ns < TELLING_NS || to_ns - cut_ns < TELLING_NS)
			continue;
		has_changed |= fit_samples(layout, first, first + count, cut_ns - from_ns);
		first += count;
		from_ns = cut_ns;
		count = 0;
	}
	return fit_samples(layout, first, end, to_ns - from_ns) || has_changed;
}

/*
 * A phase that has too many or too few samples must not push the others from where they were seen.
 * So weights are fitted in turn to the time around them, up to a long wait, and to the states'
 * totals. False if nothing changed.
 */
static bool fit_to_time(struct layout *layout, struct slice *first, struct slice *end)
{
	const struct slicer *slicer = layout->slicer;
	struct slice *from = first, *to = first;
	bool has_changed = false;
	double from_ns = 0, weights_ns[STATE_COUNT] = { 0 };
	array_each(wait, slicer->waits) {
		if (wait->length_ns < LONG_WAIT_NS)
			continue;
		while (to < end && to->seen_ns < wait->start_ns)
			to++;
		double to_ns = slicer->holes[wait - slicer->waits + 1].before_ns;
		has_changed |= fit_between(layout, from, to, from_ns, to_ns);
		from = to;
		from_ns = to_ns;
	}
	has_changed |=
		fit_between(layout, from, end, from_ns, holes_before(slicer->holes, UINT64_MAX));
	for (const struct slice *sample = first; sample < end; sample++)
		weights_ns[sample->state] += sample->ns;
	for (int state = 0; state < STATE_COUNT; state++) {
		struct plan *plan = &layout->plans[state];
		plan->scale *= weights_ns[state] > 0 ? plan->weight_ns / weights_ns[state] : 0;
		plan->weight_ns = weights_ns[state];
	}
	return has_changed;
}

/* Drawn samples go through the holes in their order. Silence goes where they fall behind. */
static void lay_drawn(struct layout *layout, size_t first, size_t end)
{
	double silent_ns = layout->silent_ns;
	for (size_t i = first; i < end; i++) {
		const struct slice *sample = &layout->life->drawn[i];
		double ns = sample->ns * layout->plans[sample->state].scale;
		double lag_ns =
			silent_ns > 0 ? place_of(layout, sample) - ns / 2 - layout->at_ns : 0;
		if (lag_ns >= SHORTEST_SILENCE_NS) {
			lay_silence(layout, MIN(lag_ns, silent_ns));
			silent_ns -= MIN(lag_ns, silent_ns);
		}
		lay(layout, sample, ns, ns, NULL);
		layout->at_ns += ns;
	}
	lay_silence(layout, silent_ns);
}

/*
 * Samples place a state to within a few times their weight. Where that is long, or a long wait has
 * no sample, the timeline says where each state was. It only moves time within the span, so totals
 * are the same whether or not turns are read. Finer samples are better left where they were taken.
 */
static void follow_timeline(struct layout *layout, size_t first, size_t end)
{
	const struct slicer *slicer = layout->slicer;
	const struct span *span = layout->span;
	const struct turn *turns = slicer->turns[span->thread];
	uint64_t length_ns = span_end_ns(span) - span->start_ns;
	if (!turns ||
	    window_overlap_ns(slicer->recorded, span->start_ns, span_end_ns(span)) < length_ns)
		return;
	array_each(hole, slicer->holes)
		tracks_add(&layout->tracks, turns, (struct window){ hole->start_ns, hole->end_ns });
	const struct track *tracks = layout->tracks.of_states;
	double coarsest_ns =
		MAX(tracks[STATE_RUNNABLE].longest_ns, tracks[STATE_BLOCKED].longest_ns);
	for (size_t i = first; i < end; i++)
		coarsest_ns = MAX(coarsest_ns, layout->life->drawn[i].ns);
	double rest_ns[STATE_COUNT], mismatch_ns = 0;
	for (int state = 0; state < STATE_COUNT; state++) {
		rest_ns[state] = span->state_ns[state] - layout->plans[state].placed_ns;
		mismatch_ns += fabs(rest_ns[state] - tracks[state].ns);
	}
	if (coarsest_ns < LONG_WAIT_NS || mismatch_ns > TIMELINE_SLACK * length_ns)
		return;
	for (int state = 0; state < STATE_COUNT; state++)
		if (rest_ns[state] > 0)
			layout->plans[state].track_scale = tracks[state].ns / rest_ns[state];
}

static void forget_turns(struct turn *turns, uint64_t until_ns)
{
	size_t count = search_first(i, arrlenu(turns), turns[i].start_ns > until_ns);
	if (count)
		arrdeln(turns, 0, count);
}

void slice_spans(struct slicer *slicer, struct life *life, size_t count)
{
	size_t placed = 0, drawn = 0;
	sort_by_sample(life->placed);
	sort_by_sample(life->drawn);
	for (const struct span *span = life->spans; span < life->spans + count; span++) {
		struct layout layout = { .slicer = slicer, .life = life, .span = span };
		clip_waits(&layout, &placed);
		uint64_t end_ns = span == &arrlast(life->spans) ? UINT64_MAX : span_end_ns(span);
		size_t first = drawn;
		for (; drawn < arrlenu(life->drawn) && life->drawn[drawn].seen_ns < end_ns; drawn++)
			weigh(&layout, &life->drawn[drawn]);
		place_waits(&layout);
		for (int state = 0; state < STATE_COUNT; state++)
			plan_state(&layout, state);
		follow_timeline(&layout, first, drawn);
		for (int round = 0; round < MOST_FITTING_ROUNDS && first < drawn; round++)
			if (!fit_to_time(&layout, life->drawn + first, life->drawn + drawn))
				break;
		lay_drawn(&layout, first, drawn);
		tracks_deinit(&layout.tracks);
		forget_turns(slicer->turns[life->thread], span_end_ns(span));
	}
	arrdeln(life->spans, 0, count);
	if (placed)
		arrdeln(life->placed, 0, placed);
	if (drawn)
		arrdeln(life->drawn, 0, drawn);
}
