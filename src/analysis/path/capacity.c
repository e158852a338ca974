#include "analysis/path/capacity.h"

#include <math.h>

/* Threads that wait for a CPU for this share of their running time have found no free one. */
#define CROWDED 0.25

struct worker {
	struct window needed;	/* the part of its life that the subject depends on; may be empty */
	struct effort effort;	/* in that */
	double family_saved_ns; /* with that of its descendants */
	bool is_pooled;		/* it or an ancestor is in a pool */
};

static bool is_needed(const struct worker *worker)
{
	return worker->needed.to_ns > worker->needed.from_ns;
}

/* By thread_id, for the caller to free. */
static struct worker *find_workers(const struct path *path, const struct savings *savings,
				   const struct tie *ties)
{
	const struct lane *lanes = path->timeline->lanes;
	struct worker *workers = xcalloc(path->timeline->lane_count, sizeof *workers);
	workers[path->subject].needed.to_ns = path->window.to_ns;
	for (size_t i = arrlenu(ties); i-- > 0;) {
		const struct tie *tie = &ties[i];
		uint64_t *until_ns = &workers[tie->source].needed.to_ns;
		uint64_t needed_ns = workers[tie->thread].needed.to_ns;
		if (tie->time_ns <= needed_ns && tie->type != TIE_FEED && tie->type != TIE_LOCK &&
		    tie->type != TIE_UNLOCK)
			*until_ns = MAX(*until_ns, MIN(tie->time_ns, lanes[tie->source].end_ns));
	}
	/* A child's id is above its parent's. */
	for (thread_id id = path->timeline->lane_count; id-- > 1;) {
		struct worker *worker = &workers[id];
		worker->needed.from_ns = MAX(lanes[id].start_ns, path->window.from_ns);
		worker->effort = sum_effort(savings, id, worker->needed);
		worker->family_saved_ns += worker->effort.saved_ns;
		workers[lanes[id].parent].family_saved_ns += worker->family_saved_ns;
	}
	return workers;
}

static size_t count_cpus(const struct timeline *timeline)
{
	AUTO_FREE bool *is_used = xcalloc(UINT16_MAX + 1, sizeof *is_used);
	size_t count = 0;
	for (thread_id id = 0; id < timeline->lane_count; id++)
		array_each(slice, timeline->lanes[id].slices) {
			count += slice->state == STATE_RUNNING && !is_used[slice->cpu];
			is_used[slice->cpu] |= slice->state == STATE_RUNNING;
		}
	return MAX(count, 1);
}

static void weigh_cpus(struct capacity *capacity, const struct path *path,
		       const struct worker *workers)
{
	struct effort all = { 0 };
	for (thread_id id = 1; id < path->timeline->lane_count; id++) {
		all.running_ns += workers[id].effort.running_ns;
		all.runnable_ns += workers[id].effort.runnable_ns;
		all.saved_running_ns += workers[id].effort.saved_running_ns;
	}
	double cpus = count_cpus(path->timeline);
	cpus = fmax(cpus, all.running_ns / MAX(path_wall_ns(path), 1));
	capacity->cpus_ns = (all.running_ns - all.saved_running_ns) / cpus;
	capacity->is_crowded = all.runnable_ns >= CROWDED * all.running_ns;
}

/* While somebody waits for a lock it is held, and its holders cannot overlap. */
static double weigh_locks(const struct savings *savings, const struct tie *ties,
			  const struct worker *workers)
{
	const struct timeline *timeline = savings->timeline;
	struct lock {
		uint64_t key; /* its process and name */
		uint64_t counted_ns;
		double held_ns;
	} *locks = NULL;
	double longest_ns = 0;
	array_each(tie, ties) {
		if (tie->type != TIE_UNLOCK || tie->time_ns > workers[tie->source].needed.to_ns)
			continue;
		const struct lane *lane = &timeline->lanes[tie->thread];
		const struct sample *sample =
			slice_sample(lane, lane_slice_at(lane, tie->since_ns));
		if (!sample || !sample->object)
			continue;
		uint64_t process = timeline->recording->dictionary.threads[tie->thread].process;
		uint64_t key = process << 32 | sample->object;
		if (hmgeti(locks, key) < 0)
			hmputs(locks, (struct lock){ .key = key });
		struct lock *lock = hmgetp(locks, key);
		uint64_t from_ns = MAX(tie->since_ns, workers[tie->source].needed.from_ns);
		struct window held = { MIN(MAX(from_ns, lock->counted_ns), tie->time_ns),
				       tie->time_ns };
		struct effort effort = sum_effort(savings, tie->source, held);
		lock->held_ns += held.to_ns - held.from_ns - effort.runnable_ns - effort.saved_ns;
		lock->counted_ns = tie->time_ns;
		longest_ns = MAX(longest_ns, lock->held_ns);
	}
	hmfree(locks);
	return longest_ns;
}

/* The start or the end of a child that its parent needs. */
struct change {
	uint64_t family; /* the parent, and whether the child is a thread of its process */
	uint64_t time_ns;
	int step;
	thread_id child;
};

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	return a->family != b->family	  ? COMPARE(a->family, b->family)
	       : a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					  : COMPARE(a->step, b->step);
}

static struct change *list_changes(const struct timeline *timeline, const struct worker *workers)
{
	const struct thread *threads = timeline->recording->dictionary.threads;
	struct change *changes = NULL;
	for (thread_id id = 1; id < timeline->lane_count; id++) {
		thread_id parent = timeline->lanes[id].parent;
		if (!parent || !is_needed(&workers[id]))
			continue;
		uint64_t family = 2ULL * parent + (threads[id].process == threads[parent].process);
		arrput(changes, ((struct change){ family, workers[id].needed.from_ns, 1, id }));
		arrput(changes, ((struct change){ family, workers[id].needed.to_ns, -1, id }));
	}
	array_sort(changes, compare_changes);
	return changes;
}

/*
 * Takes the changes up to the moment that no child is left. Those children are a pool if they are
 * threads, which may share a queue, or if one took the place of another, as under `make -j`.
 */
static const struct change *weigh_pool(const struct change *first, struct worker *workers,
				       double *gain_ns)
{
	const struct change *change = first;
	bool is_pool = first->family & 1;
	int alive = 0, places = 0;
	double lives_ns = 0, saved_ns = 0;
	do {
		alive += change->step;
		places = MAX(places, alive);
		if (change->step > 0) {
			const struct worker *worker = &workers[change->child];
			is_pool |= change > first && change[-1].step < 0;
			lives_ns += worker->needed.to_ns - worker->needed.from_ns;
			saved_ns += worker->family_saved_ns;
		}
		change++;
	} while (alive);
	if (!is_pool || places < 2)
		return change;
	double span_ns = change[-1].time_ns - first->time_ns;
	*gain_ns += MIN(saved_ns, span_ns - (lives_ns - saved_ns) / places);
	for (; first < change; first++)
		workers[first->child].is_pooled = true;
	return change;
}

static double weigh_pools(const struct timeline *timeline, struct worker *workers)
{
	AUTO_ARRAY struct change *changes = list_changes(timeline, workers);
	double gain_ns = 0, saved_ns = 0;
	for (const struct change *next = changes; next && next <= &arrlast(changes);)
		next = weigh_pool(next, workers, &gain_ns);
	if (gain_ns <= 0)
		return 0;
	for (thread_id id = 1; id < timeline->lane_count; id++) {
		workers[id].is_pooled |= workers[timeline->lanes[id].parent].is_pooled;
		saved_ns += workers[id].effort.saved_ns;
		gain_ns += workers[id].is_pooled ? 0 : workers[id].effort.saved_ns;
	}
	return MIN(gain_ns, saved_ns);
}

struct capacity find_capacity(const struct path *path, const struct savings *savings,
			      const struct tie *ties)
{
	AUTO_FREE struct worker *workers = find_workers(path, savings, ties);
	struct capacity capacity = { .lock_ns = weigh_locks(savings, ties, workers),
				     .pools_gain_ns = weigh_pools(path->timeline, workers) };
	weigh_cpus(&capacity, path, workers);
	return capacity;
}
