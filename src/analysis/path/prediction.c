/*
 * Each thread carries its lead: how much earlier than recorded it reaches the same point. Savings
 * add to the lead. So does the whole of a wait for another thread, at whose end the lead falls back
 * to the waker's. A waker that is further ahead therefore finds its waiter not yet blocked.
 */
#include "analysis/path/prediction.h"

struct tie {
	uint64_t time_ns;
	/* At one time, they apply in this order. */
	enum __attribute__((packed)) tie_type {
		TIE_BIRTH,
		TIE_WAKE,
		TIE_UNLOCK,
		TIE_OUTLIVE, /* the source had ended by then, with no wake-up to show for it */
		TIE_LOCK,
	} type;
	thread_id thread, source;
};

struct runner {
	uint64_t at_ns;
	size_t slice;
	double lead_ns;
	double holder_lead_ns, locked_lead_ns; /* when its latest wait for a lock began */
};

struct race {
	const struct path *path;
	const struct lane *lanes;
	struct savings savings;
	struct runner *runners; /* by thread_id */
	struct tie *ties;
};

/* Returns the thread's lead at that time, which is never before the last one asked for. */
static double run_until(struct race *race, thread_id id, uint64_t time_ns)
{
	const struct lane *lane = &race->lanes[id];
	struct runner *runner = &race->runners[id];
	time_ns = MIN(MIN(time_ns, lane->end_ns), race->path->window.to_ns);
	while (runner->at_ns < time_ns) {
		const struct lane_slice *slice = &lane->slices[runner->slice];
		uint64_t end_ns = MIN(slice_end_ns(lane, slice), time_ns);
		if (end_ns <= runner->at_ns) {
			runner->slice++;
			continue;
		}
		runner->lead_ns +=
			slice->waker ? (double)(end_ns - runner->at_ns)
				     : saved_ns(&race->savings, id, slice, runner->at_ns, end_ns);
		runner->at_ns = end_ns;
	}
	return runner->lead_ns;
}

static void add_tie(struct race *race, struct tie tie)
{
	arrput(race->ties, tie);
}

static void tie_waits(struct race *race, thread_id id)
{
	const struct lane *lane = &race->lanes[id];
	array_each(slice, lane->slices) {
		uint64_t end_ns = slice_end_ns(lane, slice);
		if (!slice->waker ||
		    !window_overlap_ns(race->path->window, slice->start_ns, end_ns))
			continue;
		bool is_lock = is_lock_wait(&race->savings, id, slice);
		if (is_lock)
			add_tie(race, (struct tie){ slice->start_ns, TIE_LOCK, id, slice->waker });
		add_tie(race,
			(struct tie){ end_ns, is_lock ? TIE_UNLOCK : TIE_WAKE, id, slice->waker });
	}
}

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
static void tie_endings(struct race *race, struct ending *endings)
{
	array_sort(endings, compare_endings);
	thread_id parent = 0;
	size_t next = 0;
	uint64_t seen_ns = 0;
	array_each(ending, endings) {
		const struct lane *lane = &race->lanes[ending->parent];
		if (ending->parent != parent) {
			parent = ending->parent;
			next = 0;
			seen_ns = last_seen_ns(&race->path->timeline->recording->dictionary, lane);
		}
		while (next < arrlenu(lane->slices) &&
		       (!lane->slices[next].is_join ||
			slice_end_ns(lane, &lane->slices[next]) < ending->time_ns))
			next++;
		bool has_join = next < arrlenu(lane->slices);
		uint64_t time_ns =
			has_join ? slice_end_ns(lane, &lane->slices[next]) : lane->end_ns;
		if ((has_join || ending->time_ns <= seen_ns) && time_ns <= race->path->window.to_ns)
			add_tie(race, (struct tie){ time_ns, TIE_OUTLIVE, parent, ending->child });
	}
}

static int compare_ties(const void *left, const void *right)
{
	const struct tie *a = left, *b = right;
	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(a->type, b->type);
}

static void list_ties(struct race *race)
{
	uint64_t from_ns = race->path->window.from_ns;
	AUTO_ARRAY struct ending *endings = NULL;
	for (thread_id id = 0; id < race->path->timeline->lane_count; id++) {
		const struct lane *lane = &race->lanes[id];
		race->runners[id].at_ns = MAX(lane->start_ns, from_ns);
		tie_waits(race, id);
		if (lane->parent && lane->start_ns > from_ns)
			add_tie(race, (struct tie){ lane->start_ns, TIE_BIRTH, id, lane->parent });
		if (lane->parent && lane->is_gone && lane->end_ns > from_ns)
			arrput(endings, ((struct ending){ lane->parent, id, lane->end_ns }));
	}
	tie_endings(race, endings);
	array_sort(race->ties, compare_ties);
}

static void apply_tie(struct race *race, const struct tie *tie)
{
	struct runner *runner = &race->runners[tie->thread];
	double source_ns = run_until(race, tie->source, tie->time_ns);
	double own_ns = run_until(race, tie->thread, tie->time_ns);
	switch (tie->type) {
	case TIE_BIRTH:
		runner->lead_ns = source_ns;
		break;
	case TIE_WAKE:
		runner->lead_ns = MIN(own_ns, source_ns);
		break;
	case TIE_OUTLIVE:
		runner->lead_ns =
			MIN(own_ns, source_ns + (tie->time_ns - race->lanes[tie->source].end_ns));
		break;
	/* A lock carries no message: a thread that comes earlier meets an earlier holder. */
	case TIE_LOCK:
		runner->locked_lead_ns = own_ns;
		runner->holder_lead_ns = source_ns;
		break;
	case TIE_UNLOCK:
		runner->lead_ns = MIN(own_ns, runner->locked_lead_ns +
						      MAX(source_ns - runner->holder_lead_ns, 0));
		break;
	}
}

double predict_wall_ns(const struct path *path, const struct cut *cuts)
{
	AUTO_FREE struct runner *runners = xcalloc(path->timeline->lane_count, sizeof *runners);
	struct race race = { .path = path, .lanes = path->timeline->lanes, .runners = runners };
	savings_init(&race.savings, path->timeline, cuts);
	list_ties(&race);
	array_each(tie, race.ties)
		apply_tie(&race, tie);
	double lead_ns = run_until(&race, path->subject, path->window.to_ns);
	arrfree(race.ties);
	savings_deinit(&race.savings);
	return MAX(path_wall_ns(path) - lead_ns, 0);
}
