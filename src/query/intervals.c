#include "query/intervals.h"

#include "base/containers.h"
#include "base/search.h"

/* How far from an interval to look for a wait that ended as it did. */
#define MOST_NEIGHBOURS 32
/* How many times its own weight a sample may stand for. */
#define MOST_STRETCH 4

struct indexed_thread {
	const struct slice *slices; /* the query's */
	size_t count;
	struct slice *samples; /* stb_ds arrays. These are joined, and by when they were taken */
	const struct slice **estimates[STATE_COUNT]; /* the slices that are no exact waits */
};

/* The intervals of one thread and state that have no sample, and the weight of those that do. */
struct debt {
	uint64_t key;
	const struct interval **intervals; /* stb_ds arrays */
	struct spare {
		const struct slice *sample;
		double ns;
	} * spares;
	double ns, spare_ns;
};

struct dealing {
	struct slice_index *index;
	portion_visitor *visit;
	void *context;
	struct debt *debts; /* stb_ds map */
};

void slice_index_init(struct slice_index *index, const struct query *query)
{
	size_t threads = dictionary_size(&query->recording->dictionary, TABLE_THREAD);
	*index = (struct slice_index){ query, xcalloc(threads, sizeof *index->threads) };
	array_each(slice, query->slices)
		if (!index->threads[slice->thread].count++)
			index->threads[slice->thread].slices = slice;
}

void slice_index_deinit(struct slice_index *index)
{
	for (thread_id id = 0;
	     index->query &&
	     id < dictionary_size(&index->query->recording->dictionary, TABLE_THREAD);
	     id++) {
		arrfree(index->threads[id].samples);
		for (int state = 0; state < STATE_COUNT; state++)
			arrfree(index->threads[id].estimates[state]);
	}
	free(index->threads);
}

static const struct indexed_thread *find_thread(struct slice_index *index, thread_id id)
{
	struct indexed_thread *thread = &index->threads[id];
	if (thread->samples)
		return thread;
	for (size_t i = 0; i < thread->count; i++) {
		const struct slice *slice = &thread->slices[i];
		arrput(thread->samples, *slice);
		if (slice->type != SLICE_EXACT)
			arrput(thread->estimates[slice->state], slice);
	}
	sort_by_sample(thread->samples);
	size_t kept = 0;
	for (size_t i = 0; i < arrlenu(thread->samples); kept++)
		thread->samples[kept] = join_sample(thread->samples, &i);
	arrsetlen(thread->samples, kept);
	return thread;
}

static double length_ns(const struct interval *interval)
{
	return interval->window.to_ns - interval->window.from_ns;
}

static uint64_t middle_ns(const struct interval *interval)
{
	return interval->window.from_ns + (interval->window.to_ns - interval->window.from_ns) / 2;
}

static size_t samples_before(const struct indexed_thread *thread, uint64_t time_ns)
{
	return search_first(i, arrlenu(thread->samples), thread->samples[i].seen_ns >= time_ns);
}

static bool is_gap(const struct slice_index *index, const struct slice *slice)
{
	return situation_gap(slice_situation(index->query, slice));
}

/* The sample of the wait that the interval is a part of, or NULL. */
static const struct slice *find_own_wait(const struct indexed_thread *thread,
					 const struct interval *interval)
{
	size_t before = samples_before(thread, middle_ns(interval) + 1);
	const struct slice *wait = before ? &thread->samples[before - 1] : NULL;
	bool is_own = wait && wait->state == interval->state && wait->type != SLICE_SPREAD &&
		      wait->seen_ns + wait->length_ns > middle_ns(interval);
	return is_own ? wait : NULL;
}

/* A wait that a recorded thread ended is no model for one that none did, nor the other way. */
static bool is_like(const struct slice *slice, const struct interval *interval)
{
	return slice->state != STATE_BLOCKED || !slice->waker.type ||
	       (slice->waker.type == WAKER_THREAD) == (interval->waker_type == WAKER_THREAD);
}

const struct slice *find_likest_slice(struct slice_index *index, const struct interval *interval)
{
	const struct indexed_thread *thread = find_thread(index, interval->thread);
	const struct slice *own = find_own_wait(thread, interval);
	const struct slice **all = thread->estimates[interval->state];
	size_t count = arrlenu(all);
	size_t at = search_first(i, count, all[i]->end_ns > middle_ns(interval));
	for (size_t away = 0; !own && away < MOST_NEIGHBOURS; away++) {
		if (at + away < count && is_like(all[at + away], interval))
			return all[at + away];
		if (away < at && is_like(all[at - away - 1], interval))
			return all[at - away - 1];
	}
	return own;
}

/* Deals out the slices that lie in the interval, and returns the time that is left. */
static double deal_slices(struct dealing *dealing, const struct interval *interval, bool only_gaps)
{
	const struct indexed_thread *thread = find_thread(dealing->index, interval->thread);
	double left_ns = length_ns(interval);
	for (size_t i = search_first(j, thread->count,
				     thread->slices[j].end_ns >= interval->window.from_ns);
	     i < thread->count && thread->slices[i].start_ns < interval->window.to_ns; i++) {
		const struct slice *slice = &thread->slices[i];
		double ns = MIN(slice->ns * slice_part_in(slice, interval->window), left_ns);
		if (ns <= 0 || (only_gaps && (slice->state != interval->state ||
					      !is_gap(dealing->index, slice))))
			continue;
		dealing->visit(dealing->context, interval, slice, ns, slice->estimated_ns > 0);
		left_ns -= ns;
	}
	return left_ns;
}

static struct debt *find_debt(struct dealing *dealing, const struct interval *interval)
{
	uint64_t key = (uint64_t)interval->thread * STATE_COUNT + interval->state;
	if (hmgeti(dealing->debts, key) < 0)
		hmputs(dealing->debts, (struct debt){ .key = key });
	return hmgetp(dealing->debts, key);
}

static void deal_sample(struct dealing *dealing, const struct interval *interval,
			const struct slice *sample, double ns, double weight_ns)
{
	dealing->visit(dealing->context, interval, sample, ns, sample->state == STATE_RUNNING);
	if (sample->type != SLICE_DRAWN || weight_ns <= ns)
		return;
	struct debt *debt = find_debt(dealing, interval);
	arrput(debt->spares, ((struct spare){ sample, weight_ns - ns }));
	debt->spare_ns += weight_ns - ns;
}

/* False if no sample was taken in the interval. */
static bool deal_own_samples(struct dealing *dealing, const struct interval *interval)
{
	const struct indexed_thread *thread = find_thread(dealing->index, interval->thread);
	const struct slice *wait = find_own_wait(thread, interval);
	if (wait) {
		double ns = length_ns(interval);
		deal_sample(dealing, interval, wait, ns, wait->ns * ns / wait->length_ns);
	}
	if (interval->state != STATE_RUNNING)
		return wait;
	size_t first = samples_before(thread, interval->window.from_ns);
	size_t end = samples_before(thread, interval->window.to_ns);
	double weight_ns = 0;
	for (size_t i = first; i < end; i++)
		weight_ns += thread->samples[i].state == STATE_RUNNING ? thread->samples[i].ns : 0;
	if (weight_ns <= 0)
		return false;
	double scale = deal_slices(dealing, interval, true) / weight_ns;
	for (const struct slice *tick = thread->samples + first; tick < thread->samples + end;
	     tick++)
		if (tick->state == STATE_RUNNING)
			deal_sample(dealing, interval, tick, scale * tick->ns, tick->ns);
	return true;
}

static void pay(struct dealing *dealing, const struct debt *debt)
{
	bool is_covered = debt->ns <= MOST_STRETCH * debt->spare_ns;
	double owed_ns = 0;
	array_each(each, debt->intervals) {
		const struct slice *likest = find_likest_slice(dealing->index, *each);
		bool has_stack = likest && !is_gap(dealing->index, likest);
		if (is_covered && (has_stack || !likest))
			owed_ns += length_ns(*each);
		else
			dealing->visit(dealing->context, *each, likest, length_ns(*each),
				       has_stack);
	}
	for (size_t i = 0; owed_ns > 0 && i < arrlenu(debt->spares); i++)
		dealing->visit(dealing->context, debt->intervals[0], debt->spares[i].sample,
			       owed_ns * debt->spares[i].ns / debt->spare_ns, true);
}

void attribute_intervals(struct slice_index *index, const struct interval *intervals,
			 portion_visitor *visit, void *context)
{
	struct dealing dealing = { .index = index, .visit = visit, .context = context };
	array_each(interval, intervals) {
		if (!interval->is_traced) {
			double left_ns = deal_slices(&dealing, interval, false);
			if (left_ns >= 1) /* where the file is damaged */
				visit(context, interval, NULL, left_ns, true);
		} else if (!deal_own_samples(&dealing, interval)) {
			struct debt *debt = find_debt(&dealing, interval);
			arrput(debt->intervals, interval);
			debt->ns += length_ns(interval);
		}
	}
	map_each(debt, dealing.debts) {
		pay(&dealing, debt);
		arrfree(debt->intervals);
		arrfree(debt->spares);
	}
	hmfree(dealing.debts);
}
