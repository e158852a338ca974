#include "analysis/loose.h"

#include "base/containers.h"

struct search {
	struct window window;
	struct loose_span *spans;
};

static void add_span(void *context, const struct event *event)
{
	struct search *search = context;
	const struct span *span = &event->span;
	if (event->type != EVENT_SPAN ||
	    !window_overlap_ns(search->window, span->start_ns, span_end_ns(span)))
		return;
	struct loose_span loose = { span->thread, span->start_ns, span_end_ns(span), { 0 } };
	for (int state = 0; state < STATE_COUNT; state++)
		loose.state_ns[state] = span->state_ns[state];
	arrput(search->spans, loose);
}

static int compare_spans(const void *left, const void *right)
{
	const struct loose_span *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->start_ns, b->start_ns);
}

static size_t first_ending_after(const struct loose_span *spans, thread_id thread, uint64_t time_ns)
{
	size_t low = 0, high = arrlenu(spans);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct loose_span *span = &spans[middle];
		if (span->thread < thread || (span->thread == thread && span->end_ns <= time_ns))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void take_exact_wait(void *context, const struct event *event)
{
	struct loose_span *spans = context;
	const struct sample *sample = &event->sample;
	if (event->type != EVENT_SAMPLE || !sample->start_ns || !sample_is_exact(sample))
		return;
	struct window wait = { sample->start_ns, sample->start_ns + sample->duration_ns };
	for (size_t i = first_ending_after(spans, sample->thread, wait.from_ns);
	     i < arrlenu(spans) && spans[i].thread == sample->thread &&
	     spans[i].start_ns < wait.to_ns;
	     i++) {
		double *ns = &spans[i].state_ns[sample->state];
		*ns = MAX(*ns - window_overlap_ns(wait, spans[i].start_ns, spans[i].end_ns), 0);
	}
}

struct error *find_loose_spans(const struct profile *profile, struct loose_span **spans)
{
	struct search search = { .window = profile->window };
	struct error *error = recording_replay(profile->recording, add_span, &search);
	array_sort(search.spans, compare_spans);
	error = error ?: recording_replay(profile->recording, take_exact_wait, search.spans);
	*spans = NULL;
	array_each(span, search.spans) {
		const double *ns = span->state_ns;
		if (ns[STATE_RUNNING] + ns[STATE_RUNNABLE] + ns[STATE_BLOCKED] > 0)
			arrput(*spans, *span);
	}
	arrfree(search.spans);
	return error;
}
