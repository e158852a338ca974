/* The page's slices, critical path and counters. web/timeline/data.js describes them. */
#include <math.h>

#include "analysis/path/path.h"
#include "analysis/profile/counters.h"
#include "analysis/profile/ranking.h"
#include "base/clock.h"
#include "render/page/view_parts.h"
#include "render/table/json.h"

#define COARSEST_TICK_NS 100 /* many slices are shorter than a microsecond */
#define COUNT_POINTS 200000  /* shared out among the threads and counters */
#define FEWEST_STEPS 50
#define MOST_STEPS 2000

enum {
	SLICE_TRACED = 4,
	SLICE_PREEMPTION = 8,
	SLICE_LEFT_OUT = 16,
	SLICE_END = 32
};

struct slicing {
	struct view *view;
	struct bundle_column *start, *flags, *cpu, *share, *waker;
	struct bundle_column *count_slice, *counter, *count, *marks;
	const struct count_point *turns;
	struct {
		struct situation key;
		int32_t value; /* its place among the shares of its thread */
	} * shares;
};

static struct bundle_column *time_column(const struct view *view, const char *name)
{
	return bundle_column(view->bundle, name, fmin(view->tick_ns, COARSEST_TICK_NS), true);
}

/* Only a sample has the waker's stack, and tells one sort of interrupt from another. */
static struct waker slice_waker(const struct lane_slice *slice, const struct sample *sample)
{
	if (sample && sample->waker.type && (!slice->waker || slice->waker == sample->waker.thread))
		return sample->waker;
	bool is_nameless = slice->waker_type == WAKER_THREAD && !slice->waker;
	return (struct waker){ .type = is_nameless ? WAKER_UNKNOWN : slice->waker_type,
			       .thread = slice->waker };
}

static void add_turn_counts(struct slicing *slicing, thread_id thread, struct window stretch)
{
	struct turn_counts found = find_turn_counts(slicing->turns, thread, stretch);
	for (size_t i = 0; i < found.count; i++) {
		column_add(slicing->count_slice, slicing->start->count);
		column_add(slicing->counter, found.points[i].counter);
		column_add(slicing->count, found.points[i].amount.value);
		column_add(slicing->marks, found.points[i].amount.marks);
	}
}

static void add_slice(struct slicing *slicing, const struct lane *lane,
		      const struct lane_slice *slice)
{
	struct view *view = slicing->view;
	const struct filter *filter = view->profile->filter;
	const struct sample *sample = slice_sample(lane, slice);
	int32_t share = sample ? hmget(slicing->shares, sample_situation(sample, filter)) : -1;
	bool is_taken = share >= 0 || slice->state == STATE_UNKNOWN ||
			(!filter_needs_samples(filter) && mask_takes(filter->states, slice->state));
	struct waker waker = slice_waker(slice, sample);
	column_add(slicing->start,
		   view_time_ns(view, MAX(slice->start_ns, view->profile->window.from_ns)));
	column_add(slicing->flags, slice->state | (slice->is_traced ? SLICE_TRACED : 0) |
					   (slice->is_preemption ? SLICE_PREEMPTION : 0) |
					   (is_taken ? 0 : SLICE_LEFT_OUT));
	column_add(slicing->cpu, slice->cpu);
	column_add(slicing->share, share);
	column_add(slicing->waker, view_waker(view, &waker));
}

static void add_lane(struct slicing *slicing, const struct lane *lane, thread_id thread)
{
	struct window window = slicing->view->profile->window;
	array_each(slice, lane->slices) {
		struct window stretch = { slice->start_ns, slice_end_ns(lane, slice) };
		if (!window_overlap_ns(window, stretch.from_ns, stretch.to_ns))
			continue;
		if (slice->state == STATE_RUNNING)
			add_turn_counts(slicing, thread, stretch);
		add_slice(slicing, lane, slice);
	}
	column_add(slicing->start, view_time_ns(slicing->view, MIN(lane->end_ns, window.to_ns)));
	column_add(slicing->flags, SLICE_END | SLICE_LEFT_OUT);
	column_add(slicing->cpu, 0);
	column_add(slicing->share, -1);
	column_add(slicing->waker, -1);
}

static struct error *add_slices(struct view *view, const struct timeline *timeline)
{
	AUTO_ARRAY struct count_point *turns = NULL;
	TRY(count_turns(view->profile, &turns));
	struct bundle *bundle = view->bundle;
	struct slicing slicing = { .view = view, .turns = turns };
	slicing.start = time_column(view, "slices.start");
	slicing.flags = bundle_column(bundle, "slices.flags", 1, false);
	slicing.cpu = bundle_column(bundle, "slices.cpu", 1, false);
	slicing.share = bundle_column(bundle, "slices.share", 1, false);
	slicing.waker = bundle_column(bundle, "slices.waker", 1, false);
	slicing.count_slice = bundle_column(bundle, "turnCounts.slice", 1, true);
	slicing.counter = bundle_column(bundle, "turnCounts.counter", 1, false);
	slicing.count = bundle_column(bundle, "turnCounts.value", 1, false);
	slicing.marks = bundle_column(bundle, "turnCounts.marks", 1, false);
	struct bundle_column *first_slice = bundle_column(bundle, "lanes.firstSlice", 1, true);
	struct bundle_column *first_share = bundle_column(bundle, "lanes.firstShare", 1, true);
	array_each(thread, view->threads) {
		hmdefault(slicing.shares, -1);
		for (size_t i = 0; i < thread->share_count; i++)
			hmput(slicing.shares, thread->shares[i].situation, i);
		column_add(first_slice, slicing.start->count);
		column_add(first_share,
			   thread->share_count ? thread->shares - view->profile->shares : 0);
		add_lane(&slicing, &timeline->lanes[thread->id], thread->id);
		hmfree(slicing.shares);
	}
	column_add(first_slice, slicing.start->count);
	return NULL;
}

static void add_path(struct view *view, const struct timeline *timeline)
{
	struct bundle_column *start = time_column(view, "path.start");
	struct bundle_column *thread = bundle_column(view->bundle, "path.thread", 1, true);
	thread_id subject = choose_subject(view->profile, view->profile->filter), last = 0;
	if (!subject || !recording_has(timeline->recording, HAS_TIMELINE)) {
		bundle_set(view->bundle, "pathFacts", json_null());
		return;
	}
	struct path path;
	path_init(&path, timeline, subject);
	for (size_t i = arrlenu(path.steps); i--; last = path.steps[i].thread) {
		if (path.steps[i].thread == last)
			continue;
		column_add(start, view_time_ns(view, path.steps[i].start_ns));
		column_add(thread, view->thread_indexes[path.steps[i].thread]);
	}
	column_add(start, view_time_ns(view, path.window.to_ns));
	bundle_set(view->bundle, "pathFacts",
		   json_pack("{so,sf}", "subject", json_text(thread_name(view->profile, subject)),
			     "untracedNs", (double)path.untraced_ns));
	path_deinit(&path);
}

static json_t *counter_list(const struct profile *profile)
{
	const struct counts *counts = profile_counts(profile);
	json_t *list = json_array();
	for (counter_id id = 0; id < counts->counters; id++) {
		const char *reason = counts_reason(counts, id, counts_get(counts, SCOPE_ALL, id));
		json_array_append_new(list,
				      json_pack("{so,so}", "name",
						json_text(counter_name(profile->recording, id)),
						"reason", json_text(reason ?: "")));
	}
	return list;
}

static struct error *add_counters(struct view *view)
{
	const struct profile *profile = view->profile;
	struct bundle *bundle = view->bundle;
	size_t series = MAX(arrlenu(view->threads) * profile_counts(profile)->counters, 1);
	size_t steps = MAX(MIN(COUNT_POINTS / series, MOST_STEPS), FEWEST_STEPS);
	uint64_t step_ns = (uint64_t)ceil(fmax(profile_duration_ns(profile) / steps, NS_PER_MS));
	AUTO_ARRAY struct count_point *points = NULL;
	TRY(count_series(profile, SERIES_BY_THREAD, step_ns, &points));
	bundle_set(bundle, "counters", counter_list(profile));
	bundle_set(bundle, "countStepNs", json_integer(step_ns));

	struct bundle_column *thread = bundle_column(bundle, "counts.thread", 1, true);
	struct bundle_column *counter = bundle_column(bundle, "counts.counter", 1, false);
	struct bundle_column *step = bundle_column(bundle, "counts.step", 1, true);
	struct bundle_column *value = bundle_column(bundle, "counts.value", 0.001, false);
	struct bundle_column *marks = bundle_column(bundle, "counts.marks", 1, false);
	array_each(point, points) {
		column_add(thread, view->thread_indexes[point->scope.thread]);
		column_add(counter, point->counter);
		column_add(step, view_time_ns(view, point->stretch.from_ns) / step_ns);
		column_add(value, point->amount.value);
		column_add(marks, point->amount.marks);
	}
	return NULL;
}

struct error *add_view_timeline(struct view *view)
{
	TRY(add_slices(view, profile_timeline(view->profile)));
	add_path(view, profile_timeline(view->profile));
	return add_counters(view);
}
