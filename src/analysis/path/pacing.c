/*
 * The system call alone does not tell: usleep(deadline - now) is relative, and Python turns every
 * sleep into an absolute one. But a wait for a deadline is shorter after a delay, and others are
 * not.
 */
#include "analysis/path/pacing.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/search.h"

/* How far a vote is from a tie, in standard deviations. */
#define CLEAR_VOTE 2.3
#define CLOSE_VOTE 1.0
/* Lateness that is made up for over this many waits shows a fixed schedule. */
#define SCHEDULE_WAITS 4
/* By how much a timer is late at best, with its slack. */
#define TIMER_LATENESS_NS (250 * NS_PER_US)
/* A timer is set before its thread blocks. A delay below this is within the noise of that. */
#define NOISE_NS (20 * (int64_t)NS_PER_US)
/* So many of the latest waits have a veto. */
#define LATEST_WAITS 5
/* So many samples say which stacks belong to a loop. */
#define LOOP_SAMPLES 64

struct wait {
	uint64_t from_ns, to_ns;
	uint64_t resumed_ns; /* when the thread next ran */
};

struct draft {
	stack_id key;
	const struct sample *sample; /* the longest */
	double spare_ns;
	struct wait *waits; /* stb_ds array */
};

struct trial {
	int64_t delay_ns, length_ns;
};

static int compare_delays(const void *left, const void *right)
{
	const struct trial *a = left, *b = right;
	return COMPARE(a->delay_ns, b->delay_ns);
}

/* Each wait, by the time that had passed since the end of the one `back` before it. */
static struct trial *list_trials(const struct wait *waits, size_t back)
{
	struct trial *trials = NULL;
	for (size_t i = back; i < arrlenu(waits); i++) {
		/* A loop that times each round by itself cannot see how late it woke. */
		uint64_t since_ns = back == 1 ? waits[i - 1].resumed_ns : waits[i - back].to_ns;
		arrput(trials, ((struct trial){ waits[i].from_ns - since_ns,
						waits[i].to_ns - waits[i].from_ns }));
	}
	array_sort(trials, compare_delays);
	return trials;
}

/* The most trials that are less than a wait apart: a loop that is later leaves its wait out. */
static struct index_range find_comparable(const struct trial *trials)
{
	struct index_range best = { 0 };
	for (size_t first = 0; first < arrlenu(trials); first++) {
		int64_t limit_ns = trials[first].delay_ns + trials[first].length_ns;
		size_t end = search_first(i, arrlenu(trials), trials[i].delay_ns >= limit_ns);
		if (end - first > best.end - best.first)
			best = (struct index_range){ first, end };
	}
	return best;
}

static int compare_lengths(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;
	return COMPARE(a->to_ns - a->from_ns, b->to_ns - b->from_ns);
}

/* The lower quartile, since timers are often late and a preemption can shorten a sleep. */
static uint64_t usual_length_ns(const struct wait *waits)
{
	AUTO_ARRAY struct wait *sorted = NULL;
	array_each(wait, waits)
		arrput(sorted, *wait);
	if (!sorted)
		return 0;
	array_sort(sorted, compare_lengths);
	const struct wait *wait = &sorted[arrlenu(sorted) / 4];
	return wait->to_ns - wait->from_ns;
}

static bool makes_up(const struct trial *late, const struct trial *early)
{
	return early->length_ns - late->length_ns > (late->delay_ns - early->delay_ns) / 2;
}

/* Where the work hardly varies, a vote is about noise, and only the few real delays tell. */
static bool latest_make_up(const struct wait *waits)
{
	AUTO_ARRAY struct trial *trials = list_trials(waits, 1);
	struct index_range range = find_comparable(trials);
	if (!trials)
		return false;
	size_t middle = (range.first + range.end) / 2;
	struct trial usual = { trials[middle].delay_ns, usual_length_ns(waits) };
	int majority = 0;
	for (size_t i = range.end - MIN(range.end - middle, LATEST_WAITS); i < range.end; i++)
		if (trials[i].delay_ns - usual.delay_ns > NOISE_NS)
			majority += makes_up(&trials[i], &usual) ? 1 : -1;
	return majority > 0;
}

/*
 * Pairs the latest waits with the earliest. A pair votes for a deadline if the late one made up for
 * half of its delay. Returns the majority in standard deviations, negative if it is against.
 */
static double vote(const struct wait *waits, size_t back)
{
	AUTO_ARRAY struct trial *trials = list_trials(waits, back);
	struct index_range range = find_comparable(trials);
	double majority = 0, votes = 0;
	for (size_t i = 0; i < (range.end - range.first) / 3; i++) {
		const struct trial *early = &trials[range.first + i],
				   *late = &trials[range.end - 1 - i];
		if (late->delay_ns == early->delay_ns)
			break;
		majority += makes_up(late, early) ? 1 : -1;
		votes++;
	}
	return votes > 0 ? majority / sqrt(votes) : 0;
}

/* Such as 5 ms, 25 ms or 1.5 s, which a programmer writes and a subtraction seldom gives. */
static bool is_round(uint64_t ns)
{
	uint64_t unit_ns = NS_PER_MS / 2;
	while (unit_ns <= ns / 20)
		unit_ns *= 10;
	unit_ns = MAX(unit_ns, NS_PER_MS);
	return ns >= unit_ns && ns % unit_ns <= MAX(TIMER_LATENESS_NS, unit_ns / 50);
}

static enum pace find_pace(const struct draft *draft, bool is_timed)
{
	double next = vote(draft->waits, 1), scheduled = vote(draft->waits, SCHEDULE_WAITS);
	if (MAX(next, scheduled) >= CLEAR_VOTE)
		return PACE_DEADLINE;
	bool may_be_fixed = next <= 0 && scheduled <= CLOSE_VOTE && !latest_make_up(draft->waits);
	if (may_be_fixed && next <= -CLEAR_VOTE)
		return PACE_FIXED;
	if (!is_timed)
		return PACE_UNKNOWN;
	/* Where the timing is not clear, a hint decides unless the timing is against it. */
	bool is_absolute = draft->sample->flags & SAMPLE_UNTIL_DEADLINE &&
			   arrlen(draft->waits) > SCHEDULE_WAITS;
	if (is_absolute == is_round(usual_length_ns(draft->waits) + NOISE_NS))
		return PACE_UNKNOWN;
	if (is_absolute)
		return scheduled >= 0 ? PACE_DEADLINE : PACE_UNKNOWN;
	return may_be_fixed ? PACE_FIXED : PACE_UNKNOWN;
}

static uint64_t find_period(const struct wait *waits)
{
	AUTO_ARRAY struct trial *trials = list_trials(waits, 1);
	if (!trials)
		return 0;
	const struct trial *usual = &trials[arrlenu(trials) / 2];
	return usual->delay_ns + usual->length_ns;
}

/* The thread asked for what it waits for, so the answer moves with the question. */
static bool is_answer(const struct dictionary *dictionary, const struct sample *sample)
{
	return sample->kind == KIND_DISK || sample->kind == KIND_PAGE_FAULT ||
	       sample->kind == KIND_MEMORY || sample->kind == KIND_GC ||
	       sample->kind == KIND_LOCK || sample->waker.type == WAKER_DISK ||
	       (sample->kind == KIND_NETWORK && sample->flags & SAMPLE_THREAD_AWAITS_REPLY) ||
	       strcmp(dictionary_text(dictionary, sample->operation), "connect") == 0;
}

static struct wait_series judge(const struct dictionary *dictionary, const struct draft *draft)
{
	const struct sample *sample = draft->sample;
	if (is_answer(dictionary, sample))
		return (struct wait_series){ .pace = PACE_FIXED };
	bool is_timed = sample->kind == KIND_SLEEP || sample->waker.type == WAKER_TIMER;
	return (struct wait_series){
		.pace = find_pace(draft, is_timed),
		.is_timed = is_timed,
		.period_ns = find_period(draft->waits),
	};
}

static bool is_outside_wait(const struct lane_slice *slice)
{
	return slice->state == STATE_BLOCKED && !slice->waker;
}

static struct wait wait_of(const struct lane *lane, const struct lane_slice *slice)
{
	uint64_t end_ns = slice_end_ns(lane, slice);
	bool is_kept_waiting = slice < &arrlast(lane->slices) && slice[1].state == STATE_RUNNABLE;
	return (struct wait){ slice->start_ns, end_ns,
			      is_kept_waiting ? slice_end_ns(lane, slice + 1) : end_ns };
}

/* Returns an stb_ds map, with no waits yet. */
static struct draft *draft_series(const struct lane *lane)
{
	struct draft *drafts = NULL;
	array_each(slice, lane->slices) {
		const struct sample *sample = slice_sample(lane, slice);
		if (!sample || !is_outside_wait(slice))
			continue;
		if (hmgeti(drafts, sample->user_stack) < 0)
			hmputs(drafts, ((struct draft){ sample->user_stack, .sample = sample }));
		struct draft *draft = hmgetp(drafts, sample->user_stack);
		draft->spare_ns += lane->sightings[slice->sighting - 1].spare_ns;
		if (sample->duration_ns > draft->sample->duration_ns)
			draft->sample = sample;
	}
	return drafts;
}

/* When a thread was first and last seen running there. */
struct visit {
	stack_id key;
	struct window window;
};

static struct window join_windows(struct window a, struct window b)
{
	return a.to_ns ? (struct window){ MIN(a.from_ns, b.from_ns), MAX(a.to_ns, b.to_ns) } : b;
}

static struct visit *list_visits(const struct lane *lane)
{
	struct visit *visits = NULL;
	array_each(sighting, lane->sightings) {
		const struct sample *sample = &sighting->sample;
		if (sample->state != STATE_RUNNING)
			continue;
		struct window window = { sample->start_ns, sample->start_ns };
		if (hmgeti(visits, sample->user_stack) < 0)
			hmputs(visits, ((struct visit){ sample->user_stack, window }));
		hmgetp(visits, sample->user_stack)->window.to_ns = window.to_ns;
	}
	return visits;
}

/* From when to when the thread did what it did between those waits, or before a single one. */
static struct window find_loop(const struct lane *lane, struct visit **visits,
			       const struct wait *waits)
{
	struct window loop = { waits[0].from_ns, arrlast(waits).to_ns };
	struct index_range range =
		lane_sightings_in(lane, arrlen(waits) > 1 ? loop.from_ns : 0, loop.to_ns);
	if (!*visits)
		*visits = list_visits(lane);
	size_t stride = (range.end - range.first) / LOOP_SAMPLES | 1;
	for (size_t i = range.first; i < range.end; i += stride) {
		const struct sample *sample = &lane->sightings[i].sample;
		if (sample->state == STATE_RUNNING)
			loop = join_windows(loop, hmgetp(*visits, sample->user_stack)->window);
	}
	return loop;
}

static void widen_paced(struct paced_thread *thread, const struct lane *lane, struct visit **visits,
			const struct draft *draft, const struct wait_series *series)
{
	const struct sample *sample = draft->sample;
	bool is_piped = sample->kind == KIND_PIPE && sample->waker.type == WAKER_OUTSIDER;
	bool may_loop = series->pace == PACE_DEADLINE ||
			(series->pace == PACE_UNKNOWN && sample->kind == KIND_SLEEP);
	if (!draft->waits || (!is_piped && !may_loop))
		return;
	struct window window = is_piped ? (struct window){ draft->waits[0].from_ns, lane->end_ns }
					: find_loop(lane, visits, draft->waits);
	if (!thread->paced.to_ns || window.from_ns < thread->paced.from_ns)
		thread->pacer = *series;
	thread->paced = join_windows(thread->paced, window);
}

static void pace_lane(struct pacing *pacing, const struct dictionary *dictionary,
		      const struct lane *lane)
{
	struct draft *drafts = draft_series(lane), *usual = NULL; /* of waits without a sample */
	map_each(draft, drafts)
		if (draft->spare_ns > (usual ? usual->spare_ns : 0))
			usual = draft;
	struct paced_thread thread = { .series = xcalloc(arrlenu(lane->slices) + 1,
							 sizeof *thread.series) };
	array_each(slice, lane->slices) {
		const struct sample *sample = slice_sample(lane, slice);
		if (!is_outside_wait(slice) || (!sample && !usual))
			continue;
		struct draft *draft = sample ? hmgetp(drafts, sample->user_stack) : usual;
		thread.series[slice - lane->slices] = arrlenu(pacing->series) + (draft - drafts);
		/* One that the recording cut short has no length to judge by. */
		if (!sample || !sample_is_partial(sample))
			arrput(draft->waits, wait_of(lane, slice));
	}
	struct visit *visits = NULL;
	map_each(draft, drafts) {
		arrput(pacing->series, judge(dictionary, draft));
		widen_paced(&thread, lane, &visits, draft, &arrlast(pacing->series));
		arrfree(draft->waits);
	}
	arrput(pacing->threads, thread);
	hmfree(visits);
	hmfree(drafts);
}

void pacing_init(struct pacing *pacing, const struct timeline *timeline)
{
	*pacing = (struct pacing){ 0 };
	arrput(pacing->series, (struct wait_series){ .pace = PACE_FIXED });
	for (thread_id id = 0; id < timeline->lane_count; id++)
		pace_lane(pacing, &timeline->recording->dictionary, &timeline->lanes[id]);
}

void pacing_deinit(struct pacing *pacing)
{
	array_each(thread, pacing->threads)
		free(thread->series);
	arrfree(pacing->threads);
	arrfree(pacing->series);
}
