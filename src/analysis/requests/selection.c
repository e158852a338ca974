#include "analysis/requests/selection.h"

#include <inttypes.h>

#include "analysis/requests/tracer.h"

#define JOINING_INTERVALS 1000000 /* so many are gathered between two joins */

struct error *check_request_ids(const struct traffic *traffic)
{
	array_each(id, traffic->profile->filter->requests)
		if (!traffic_find(traffic, *id))
			return error_new("--request: no request has the id %" PRIu64
					 "\n'dwell requests' lists the slowest, with their ids.",
					 *id);
	return NULL;
}

const struct request **list_selected_requests(const struct traffic *traffic)
{
	const struct filter *filter = traffic->profile->filter;
	const struct request **selected = NULL;
	bool serves = traffic->services && traffic->services[0].type == SERVICE_REQUESTS;
	array_each(service, traffic->services) {
		if (service->type == SERVICE_CALLS && serves && !filter->requests)
			continue;
		array_each(request, service->listed)
			if (filter_takes_request(filter, (*request)->id, request_ns(*request)))
				arrput(selected, *request);
	}
	array_sort(selected, compare_request_lengths);
	return selected;
}

static int compare_intervals(const void *left, const void *right)
{
	const struct interval *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->window.from_ns, b->window.from_ns);
}

static void join_intervals(struct interval **intervals)
{
	array_sort(*intervals, compare_intervals);
	struct interval *last = *intervals;
	array_each(next, *intervals) {
		if (next->thread == last->thread && next->window.from_ns <= last->window.to_ns)
			last->window.to_ns = MAX(last->window.to_ns, next->window.to_ns);
		else
			*++last = *next;
	}
	arrsetlen(*intervals, (size_t)(last - *intervals) + 1);
}

/* While a request is parked, only its thread's waits are taken, and none of its other work. */
static void add_step(struct interval **intervals, const struct timeline *timeline,
		     const struct request_step *step)
{
	struct interval interval = { step->interval.thread, .window = step->interval.window };
	const struct lane *lane = &timeline->lanes[interval.thread];
	if (!step->is_parked) {
		arrput(*intervals, interval);
		return;
	}
	struct window window = interval.window;
	for (const struct lane_slice *slice = lane_slice_at(lane, window.from_ns);
	     slice && slice <= &arrlast(lane->slices) && slice->start_ns < window.to_ns; slice++) {
		interval.window = (struct window){ MAX(slice->start_ns, window.from_ns),
						   MIN(slice_end_ns(lane, slice), window.to_ns) };
		if (slice->state == STATE_BLOCKED)
			arrput(*intervals, interval);
	}
}

struct error *select_requests(struct recording *recording, struct filter *filter)
{
	if (!filter_names_requests(filter))
		return NULL;
	if (!recording_has(recording, HAS_SAMPLES))
		return error_new("sums from a server have no single requests to select\n"
				 "Use a recording from the host itself.");
	struct filter choice = { .requests = filter->requests,
				 .slower_than_ns = filter->slower_than_ns,
				 .native = filter->native };
	AUTO(profile_cleanup) struct profile *profile = NULL;
	TRY(profile_create_detailed(recording, &choice, &profile));
	AUTO(traffic_deinit) struct traffic traffic;
	TRY(traffic_init(&traffic, profile));
	TRY(check_request_ids(&traffic));
	AUTO_ARRAY const struct request **requests = list_selected_requests(&traffic);
	AUTO(tracer_deinit) struct tracer tracer;
	tracer_init(&tracer, &traffic);

	array_clear(filter->intervals);
	arrput(filter->intervals, (struct interval){ 0 }); /* an empty list would select all */
	size_t joined = 0;
	double listed_ns = 0, all_ns = 0;
	array_each(request, requests) {
		listed_ns += request_ns(*request);
		all_ns += (double)(*request)->weight * request_ns(*request);
		AUTO_ARRAY struct request_step *steps = trace_request(&tracer, *request);
		array_each(step, steps)
			add_step(&filter->intervals, tracer.timeline, step);
		if (arrlenu(filter->intervals) < joined + JOINING_INTERVALS)
			continue;
		join_intervals(&filter->intervals);
		joined = arrlenu(filter->intervals);
	}
	join_intervals(&filter->intervals);
	filter->unlisted_part = filter->requests || all_ns <= 0 ? 0 : 1 - listed_ns / all_ns;
	return NULL;
}
