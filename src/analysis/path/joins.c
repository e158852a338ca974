#include "analysis/path/joins.h"

#include "base/clock.h"

/* An exiting thread runs for no longer than this once it has told its parent. */
#define LAST_BREATH_NS (5 * NS_PER_MS)
/* The threads of a process that exits are all gone within this. */
#define GROUP_EXIT_NS (250 * NS_PER_MS)
#define MOST_GENERATIONS 8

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

void mark_joins(struct timeline *timeline)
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
