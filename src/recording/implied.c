#include "recording/implied.h"

#include "base/clock.h"
#include "base/containers.h"

struct open_wait {
	struct sample sample; /* with no thread if there is none */
	bool over;	      /* the thread has moved on, so it grows no longer */
	uint64_t left_ns;     /* the first checkpoint at which the thread had left it */
};

struct progress {
	uint64_t end_ns;     /* accounted for up to here */
	uint64_t changed_ns; /* and in `state` at least since here */
	enum thread_state state;
	bool in_chunk;
	struct open_wait *open; /* one for each state, or NULL */
};

struct implied {
	event_visitor *visit;
	void *context;
	struct progress *threads;
	size_t thread_count;
	thread_id *in_chunk;
	uint64_t checkpoint_ns;
};

struct implied *implied_create(size_t threads, event_visitor *visit, void *context)
{
	struct implied *implied = xcalloc(1, sizeof *implied);
	*implied = (struct implied){ .visit = visit,
				     .context = context,
				     .threads = xcalloc(threads, sizeof *implied->threads),
				     .thread_count = threads };
	return implied;
}

/* The thread stayed as it was until then, and so did its wait. */
static void stay_until(struct implied *implied, thread_id id, uint64_t time_ns)
{
	struct progress *thread = &implied->threads[id];
	if (!thread->in_chunk || thread->state == STATE_GONE)
		return;
	if (time_ns > thread->end_ns) {
		struct event event = { .type = EVENT_SPAN,
				       .span = { .thread = id,
						 .next_state = thread->state,
						 .start_ns = thread->end_ns } };
		event.span.state_ns[thread->state] = time_ns - thread->end_ns;
		thread->end_ns = time_ns;
		implied->visit(implied->context, &event);
	}
	struct open_wait *open = thread->open ? &thread->open[thread->state] : NULL;
	if (!open || !open->sample.thread || open->over)
		return;
	uint64_t known_until_ns = open->sample.start_ns + open->sample.duration_ns;
	if (thread->changed_ns > known_until_ns)
		open->over = true;
	else if (thread->end_ns > known_until_ns)
		open->sample.duration_ns = thread->end_ns - open->sample.start_ns;
}

static void end_chunk(struct implied *implied)
{
	array_each(id, implied->in_chunk) {
		stay_until(implied, *id, implied->checkpoint_ns);
		implied->threads[*id].in_chunk = false;
	}
	array_clear(implied->in_chunk);
	implied->checkpoint_ns = 0;
}

static void visit_span(struct implied *implied, const struct event *event)
{
	const struct span *span = &event->span;
	struct progress *thread = &implied->threads[span->thread];
	if (span->start_ns < thread->end_ns)
		return;
	stay_until(implied, span->thread, span->start_ns);
	if (!thread->in_chunk)
		arrput(implied->in_chunk, span->thread);

	uint64_t end_ns = span_end_ns(span);
	bool steady = span->start_ns == thread->end_ns && span->next_state == thread->state &&
		      thread->state != STATE_GONE && !span->switches &&
		      span->state_ns[thread->state] == end_ns - span->start_ns;
	if (!steady)
		thread->changed_ns = end_ns;
	thread->in_chunk = true;
	thread->end_ns = end_ns;
	thread->state = span->next_state;
	implied->visit(implied->context, event);
}

static void release(struct implied *implied, struct open_wait *open)
{
	if (open->sample.thread)
		implied->visit(implied->context,
			       &(struct event){ .type = EVENT_SAMPLE, .sample = open->sample });
	*open = (struct open_wait){ 0 };
}

static void visit_sample(struct implied *implied, const struct event *event)
{
	const struct sample *sample = &event->sample;
	struct progress *thread = &implied->threads[sample->thread];
	if (!thread->open && (sample->flags & SAMPLE_OPEN))
		thread->open = xcalloc(STATE_COUNT, sizeof *thread->open);
	struct open_wait *open = thread->open ? &thread->open[sample->state] : NULL;
	if (open && open->sample.wait == sample->wait)
		*open = (struct open_wait){ 0 }; /* superseded */

	if (open && (sample->flags & SAMPLE_OPEN)) {
		release(implied, open);
		open->sample = *sample;
	} else {
		implied->visit(implied->context, event);
	}
}

/* A wait whose end was lost must not be held back for ever: readers let go of old time. */
static void release_abandoned(struct implied *implied)
{
	array_each(id, implied->in_chunk) {
		const struct progress *thread = &implied->threads[*id];
		for (int state = 0; thread->open && state < STATE_COUNT; state++) {
			struct open_wait *open = &thread->open[state];
			uint64_t known_until_ns = open->sample.start_ns + open->sample.duration_ns;
			if (!open->sample.thread ||
			    (thread->state != STATE_GONE && thread->changed_ns <= known_until_ns))
				continue;
			open->left_ns = open->left_ns ?: implied->checkpoint_ns;
			if (implied->checkpoint_ns >= open->left_ns + NS_PER_S)
				release(implied, open);
		}
	}
}

void implied_visit(void *context, const struct event *event)
{
	struct implied *implied = context;
	if (event->type == EVENT_SPAN) {
		visit_span(implied, event);
	} else if (event->type == EVENT_SAMPLE) {
		visit_sample(implied, event);
	} else {
		if (event->type == EVENT_CHUNK)
			end_chunk(implied);
		if (event->type == EVENT_CHECKPOINT) {
			implied->checkpoint_ns =
				MAX(implied->checkpoint_ns, event->checkpoint.time_ns);
			release_abandoned(implied);
		}
		implied->visit(implied->context, event);
	}
}

void implied_finish(struct implied *implied)
{
	end_chunk(implied);
	for (size_t id = 0; id < implied->thread_count; id++) {
		struct open_wait *open = implied->threads[id].open;
		for (int state = 0; open && state < STATE_COUNT; state++)
			release(implied, &open[state]);
		free(open);
	}
	arrfree(implied->in_chunk);
	free(implied->threads);
	free(implied);
}
