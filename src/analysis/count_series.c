#include "analysis/count_series.h"

#include "base/containers.h"
#include "base/search.h"

struct pass {
	const struct counts *counts;
	enum series_grain grain;
	uint64_t step_ns;
	struct count *selected; /* stb_ds arrays */
	struct running_time *running;
	struct count_point *points;
	struct {
		struct step {
			struct count_scope scope;
			uint64_t counter, from_ns;
		} key;
		size_t value; /* an index of `points` */
	} * steps;
};

static void take_count(void *context, const struct event *event)
{
	struct pass *pass = context;
	const struct count *count = &event->count;
	if (event->type == EVENT_COUNT &&
	    counts_select(pass->counts, count->thread, count->counter) >= 0)
		arrput(pass->selected, *count);
}

static void take_slice(void *context, const struct slice *slice)
{
	running_times_add(&((struct pass *)context)->running, slice);
}

static void add_to_step(struct pass *pass, struct count_point point)
{
	struct step step = { point.scope, point.counter, point.stretch.from_ns };
	ptrdiff_t known = hmgeti(pass->steps, step);
	if (known >= 0) {
		amount_add(&pass->points[pass->steps[known].value].amount, point.amount);
		return;
	}
	hmput(pass->steps, step, arrlenu(pass->points));
	arrput(pass->points, point);
}

static void deal_count(struct pass *pass, const struct count *count, counter_id counter)
{
	const struct recording *recording = pass->counts->recording;
	struct count_point point = { .counter = counter };
	if (pass->grain == SERIES_BY_THREAD)
		point.scope.thread = count->thread;
	else if (pass->grain == SERIES_BY_PROCESS)
		point.scope.process = recording->dictionary.threads[count->thread].process;

	struct window window = pass->counts->window, stretch = count_stretch(recording, count);
	uint64_t from_ns = MAX(MIN(stretch.from_ns, window.to_ns - 1), window.from_ns);
	from_ns -= (from_ns - window.from_ns) % pass->step_ns;
	for (; from_ns < window.to_ns && from_ns <= stretch.to_ns; from_ns = point.stretch.to_ns) {
		point.stretch = (struct window){ from_ns, from_ns + MIN(pass->step_ns,
									window.to_ns - from_ns) };
		if (count_within(recording, pass->running, count, point.stretch, &point.amount) &&
		    (point.amount.value != 0 || !count->value))
			add_to_step(pass, point);
	}
}

static void keep_turn(struct pass *pass, const struct count *count, counter_id counter)
{
	const struct recording *recording = pass->counts->recording;
	struct amount inside;
	if (!(count->flags & COUNT_OF_TURN) ||
	    !count_within(recording, NULL, count, pass->counts->window, &inside))
		return;
	struct count_point point = { .scope.thread = count->thread,
				     .counter = counter,
				     .stretch = count_stretch(recording, count),
				     .amount = { count->value, inside.marks & ~AMOUNT_ESTIMATED } };
	arrput(pass->points, point);
}

static uint64_t middle_ns(struct window stretch)
{
	return stretch.from_ns + (stretch.to_ns - stretch.from_ns) / 2;
}

static int compare_steps(const void *left, const void *right)
{
	const struct count_point *a = left, *b = right;
	return COMPARE(a->scope.process, b->scope.process)
		       ?: COMPARE(a->scope.thread, b->scope.thread)
		       ?: COMPARE(a->counter, b->counter)
		       ?: COMPARE(a->stretch.from_ns, b->stretch.from_ns);
}

static int compare_turns(const void *left, const void *right)
{
	const struct count_point *a = left, *b = right;
	return COMPARE(a->scope.thread, b->scope.thread)
		       ?: COMPARE(middle_ns(a->stretch), middle_ns(b->stretch))
		       ?: COMPARE(a->counter, b->counter);
}

static struct error *collect(const struct profile *profile, struct pass *pass,
			     void (*use)(struct pass *, const struct count *, counter_id),
			     int (*compare)(const void *, const void *),
			     struct count_point **result)
{
	struct slice_sink sink = { take_slice, take_count, .context = pass };
	struct error *error = pass->counts->counters ? query_replay(&profile->query, sink) : NULL;
	running_times_finish(pass->running);
	array_each(count, pass->selected)
		use(pass, count, counts_select(pass->counts, count->thread, count->counter));
	arrfree(pass->selected);
	arrfree(pass->running);
	hmfree(pass->steps);
	if (error)
		arrfree(pass->points);
	array_sort(pass->points, compare);
	*result = pass->points;
	return error;
}

struct error *count_series(const struct profile *profile, enum series_grain grain, uint64_t step_ns,
			   struct count_point **result)
{
	struct pass pass = { profile_counts(profile), grain, .step_ns = MAX(step_ns, 1) };
	*result = NULL;
	return pass.counts->is_unsplit ? NULL
				       : collect(profile, &pass, deal_count, compare_steps, result);
}

struct error *count_turns(const struct profile *profile, struct count_point **result)
{
	struct pass pass = { .counts = profile_counts(profile) };
	return collect(profile, &pass, keep_turn, compare_turns, result);
}

/* The index of the first point that is not before the thread's moment. */
static size_t find_first(const struct count_point *turns, thread_id thread, uint64_t time_ns)
{
	struct count_point sought = { .scope.thread = thread, .stretch = { time_ns, time_ns } };
	return search_first(i, arrlenu(turns), compare_turns(&turns[i], &sought) >= 0);
}

struct turn_counts find_turn_counts(const struct count_point *turns, thread_id thread,
				    struct window stretch)
{
	size_t first = find_first(turns, thread, stretch.from_ns);
	size_t end = find_first(turns, thread, stretch.to_ns);
	return first < end ? (struct turn_counts){ turns + first, end - first }
			   : (struct turn_counts){ 0 };
}
