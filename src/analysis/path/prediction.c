/*
 * Each thread carries its lead: how much earlier than recorded it reaches the same point. Savings
 * add to the lead. So does the whole of a wait for another thread, at whose end the lead falls back
 * to the waker's. A waker that is further ahead therefore finds its waiter not yet blocked.
 *
 * The race is run twice, with all that the recording leaves open at its best and at its worst.
 */
#include "analysis/path/prediction.h"

#include "analysis/path/capacity.h"
#include "analysis/path/pacing.h"
#include "base/clock.h"

/* Shares of the elapsed time. */
#define NARROW 0.1
#define WORTH_MENTION 0.02
/* A shorter wait for a CPU is the cost of waking up, and no sign of a crowd. */
#define WAKING_UP_NS (NS_PER_MS / 2)
/* A holder that saves less of a wait for its lock has not changed. */
#define NEGLIGIBLE_SAVING 0.01

struct lead {
	double ns;
	float stakes_ns[PREMISE_COUNT]; /* how much time each premise has decided on the way */
};

struct runner {
	uint64_t at_ns;
	size_t slice;
	struct lead lead;
	double holder_lead_ns, locked_lead_ns; /* when its latest wait for a lock began */
	uint64_t spared_ns; /* the end of its latest wait that would not happen */
	bool is_paced;	    /* it has entered the paced part of its life */
	double ceiling_ns;  /* its greatest lead in there, at worst */
};

/* The lead of the deadlines of one series of waits, at best. */
struct schedule {
	double lead_ns;
	uint64_t last_ns; /* when it was last waited for, or 0 */
};

struct course {
	const struct path *path;
	struct savings savings;
	struct pacing pacing;
	struct tie *ties;
	struct capacity capacity;
};

struct race {
	const struct course *course;
	bool is_best;
	struct runner *runners;	    /* by thread_id */
	struct schedule *schedules; /* as the pacing's series */
};

static void hold_back(struct lead *lead, struct lead limit, enum premise premise)
{
	if (limit.ns >= lead->ns)
		return;
	limit.stakes_ns[premise] += (float)(lead->ns - limit.ns);
	*lead = limit;
}

static void hold_to(struct lead *lead, double limit_ns, enum premise premise)
{
	struct lead limit = *lead;
	limit.ns = limit_ns;
	hold_back(lead, limit, premise);
}

/* At best, a loop that starts or resumes earlier takes its deadlines along. */
static double keep_schedule(struct schedule *schedule, const struct wait_series *series,
			    double lead_ns, struct window wait)
{
	if (!schedule->last_ns || wait.from_ns - schedule->last_ns > 2 * series->period_ns)
		schedule->lead_ns = lead_ns;
	schedule->last_ns = wait.to_ns;
	return schedule->lead_ns;
}

static enum premise doubt_about(const struct wait_series *series)
{
	if (series->pace == PACE_DEADLINE)
		return DOUBT_SCHEDULES;
	return series->is_timed ? DOUBT_SLEEPS : DOUBT_ARRIVALS;
}

static void pass_outside_wait(struct race *race, thread_id id, struct window wait, double cut_ns)
{
	struct runner *runner = &race->runners[id];
	uint32_t index = race->course->pacing.threads[id].series[runner->slice];
	const struct wait_series *series = &race->course->pacing.series[index];
	struct schedule *schedule = &race->schedules[index];
	if (series->pace == PACE_FIXED) {
		if (runner->lead.ns > 0)
			runner->lead.stakes_ns[series->is_timed ? ASSUME_SLEEPS : ASSUME_ANSWERS] +=
				(float)(wait.to_ns - wait.from_ns);
		return;
	}
	if (!race->is_best)
		hold_to(&runner->lead, runner->ceiling_ns, doubt_about(series));
	else if (series->pace == PACE_DEADLINE)
		hold_to(&runner->lead, keep_schedule(schedule, series, runner->lead.ns, wait),
			ASSUME_DEADLINES);
	schedule->lead_ns += cut_ns;
	runner->ceiling_ns += cut_ns;
}

static double save_waiting_for_cpu(struct race *race, struct lead *lead,
				   const struct lane_slice *slice, struct window part, double ns)
{
	lead->stakes_ns[ASSUME_CPUS] += (float)ns;
	if (!race->is_best || !slice->is_traced || part.to_ns - part.from_ns < WAKING_UP_NS)
		return ns;
	double best_ns = saved_by_moving_ns(&race->course->savings, part.from_ns, part.to_ns);
	lead->stakes_ns[DOUBT_CPUS] += (float)MAX(best_ns - ns, 0);
	return MAX(best_ns, ns);
}

static void pass(struct race *race, thread_id id, const struct lane_slice *slice,
		 struct window part)
{
	struct runner *runner = &race->runners[id];
	if (slice->waker) {
		runner->lead.ns += part.to_ns - part.from_ns;
		return;
	}
	const struct paced_thread *thread = &race->course->pacing.threads[id];
	bool is_paced =
		!race->is_best && window_overlap_ns(thread->paced, part.from_ns, part.to_ns);
	/* At worst deadlines are times of day, so that an earlier start gains only whole periods.
	 */
	if (is_paced && !runner->is_paced && thread->pacer.is_timed && thread->pacer.period_ns)
		runner->ceiling_ns = MAX(runner->lead.ns - thread->pacer.period_ns, 0);
	runner->is_paced |= is_paced;

	double ns = saved_ns(&race->course->savings, id, slice, part.from_ns, part.to_ns);
	if (slice->state == STATE_BLOCKED)
		pass_outside_wait(race, id, part, ns);
	else if (slice->state == STATE_RUNNABLE && slice->start_ns == runner->spared_ns)
		ns = part.to_ns - part.from_ns;
	else if (slice->state == STATE_RUNNABLE)
		ns = save_waiting_for_cpu(race, &runner->lead, slice, part, ns);
	runner->lead.ns += ns;
	if (is_paced)
		hold_to(&runner->lead, runner->ceiling_ns, doubt_about(&thread->pacer));
}

/* Returns the thread's lead at that time, which is never before the last one asked for. */
static struct lead *run_until(struct race *race, thread_id id, uint64_t time_ns)
{
	const struct path *path = race->course->path;
	const struct lane *lane = &path->timeline->lanes[id];
	struct runner *runner = &race->runners[id];
	struct window paced = race->course->pacing.threads[id].paced;
	runner->at_ns = MAX(runner->at_ns, MAX(lane->start_ns, path->window.from_ns));
	time_ns = MIN(MIN(time_ns, lane->end_ns), path->window.to_ns);
	while (runner->at_ns < time_ns) {
		const struct lane_slice *slice = &lane->slices[runner->slice];
		uint64_t end_ns = MIN(slice_end_ns(lane, slice), time_ns);
		if (end_ns <= runner->at_ns) {
			runner->slice++;
			continue;
		}
		if (runner->at_ns < paced.to_ns)
			end_ns = MIN(end_ns,
				     runner->at_ns < paced.from_ns ? paced.from_ns : paced.to_ns);
		pass(race, id, slice, (struct window){ runner->at_ns, end_ns });
		runner->at_ns = end_ns;
	}
	return &runner->lead;
}

/*
 * A lock carries no message: a thread that comes earlier meets an earlier holder. The wait shrinks
 * with what that one saves meanwhile, and at best a lock that is held less is found free.
 */
static void unlock(struct race *race, const struct tie *tie, double source_ns)
{
	struct runner *runner = &race->runners[tie->thread];
	double wait_ns = tie->time_ns - tie->since_ns;
	double limit_ns = runner->locked_lead_ns + MAX(source_ns - runner->holder_lead_ns, 0);
	struct window wait = { tie->since_ns, tie->time_ns };
	if (!race->is_best || sum_effort(&race->course->savings, tie->source, wait).saved_ns <=
				      NEGLIGIBLE_SAVING * wait_ns) {
		hold_to(&runner->lead, limit_ns, ASSUME_LOCKS);
		return;
	}
	runner->lead.stakes_ns[DOUBT_LOCKS] += (float)MAX(runner->lead.ns - limit_ns, 0);
	runner->spared_ns = tie->time_ns;
}

/* The lead of a source that has rested since it did its part. */
static struct lead after_rest(const struct race *race, const struct tie *tie, struct lead lead)
{
	const struct lane *lane = &race->course->path->timeline->lanes[tie->source];
	const struct lane_slice *rest = lane_slice_at(lane, tie->since_ns);
	if (!rest || !rest->waker) /* else the wait is in its lead already */
		lead.ns += tie->time_ns - tie->since_ns;
	return lead;
}

static void apply_tie(struct race *race, const struct tie *tie)
{
	struct lead *source = run_until(race, tie->source, tie->time_ns);
	struct lead *own = run_until(race, tie->thread, tie->time_ns);
	switch (tie->type) {
	case TIE_BIRTH:
		*own = *source;
		break;
	case TIE_HAND_OVER:
		if (!race->is_best) /* the queue has no room, so the source waits in turn */
			hold_back(source, *own, DOUBT_QUEUES);
		hold_back(own, *source, ASSUME_ORDER);
		break;
	case TIE_WAKE:
		hold_back(own, *source, ASSUME_ORDER);
		break;
	case TIE_OUTLIVE:
		hold_back(own, after_rest(race, tie, *source), ASSUME_CHILDREN);
		break;
	case TIE_FEED:
		if (!race->is_best)
			hold_back(own, *source, DOUBT_QUEUES);
		break;
	case TIE_DRAIN:
		hold_back(own, after_rest(race, tie, *source), ASSUME_DRAINING);
		break;
	case TIE_LOCK:
		race->runners[tie->thread].locked_lead_ns = own->ns;
		race->runners[tie->thread].holder_lead_ns = source->ns;
		break;
	case TIE_UNLOCK:
		unlock(race, tie, source->ns);
		break;
	}
}

static void apply_capacity(const struct race *race, struct lead *lead)
{
	const struct capacity *capacity = &race->course->capacity;
	double wall_ns = path_wall_ns(race->course->path);
	if (race->is_best && capacity->pools_gain_ns > lead->ns) {
		lead->stakes_ns[DOUBT_POOLS] += (float)(capacity->pools_gain_ns - lead->ns);
		lead->ns = capacity->pools_gain_ns;
	}
	if (capacity->is_crowded || !race->is_best)
		hold_to(lead, wall_ns - capacity->cpus_ns, ASSUME_CPUS);
	hold_to(lead, wall_ns - capacity->lock_ns, ASSUME_LOCKS);
	lead->ns = MIN(MAX(lead->ns, 0), wall_ns);
}

/* Returns the subject's lead at the end. */
static struct lead run_race(const struct course *course, bool is_best)
{
	const struct path *path = course->path;
	AUTO_FREE struct runner *runners = xcalloc(path->timeline->lane_count, sizeof *runners);
	AUTO_FREE struct schedule *schedules =
		xcalloc(arrlenu(course->pacing.series), sizeof *schedules);
	struct race race = { course, is_best, runners, schedules };
	array_each(tie, course->ties)
		apply_tie(&race, tie);
	struct lead lead = *run_until(&race, path->subject, path->window.to_ns);
	apply_capacity(&race, &lead);
	return lead;
}

struct prediction predict(const struct path *path, const struct cut *cuts)
{
	struct course course = { .path = path };
	savings_init(&course.savings, path->timeline, cuts);
	pacing_init(&course.pacing, path->timeline);
	course.ties = list_ties(path, &course.savings);
	course.capacity = find_capacity(path, &course.savings, course.ties);
	struct lead best = run_race(&course, true), worst = run_race(&course, false);
	arrfree(course.ties);
	pacing_deinit(&course.pacing);
	savings_deinit(&course.savings);

	double wall_ns = path_wall_ns(path), least_ns = WORTH_MENTION * wall_ns;
	struct prediction prediction = { .low_ns = wall_ns - MAX(best.ns, worst.ns),
					 .high_ns = wall_ns - MIN(best.ns, worst.ns) };
	double width_ns = prediction.high_ns - prediction.low_ns;
	prediction.is_narrow = width_ns <= NARROW * wall_ns;
	for (int premise = 0; premise < PREMISE_COUNT; premise++)
		prediction.rests_on[premise] =
			MAX(best.stakes_ns[premise], worst.stakes_ns[premise]) > least_ns &&
			(premise < DOUBT_SLEEPS || width_ns > least_ns);
	return prediction;
}
