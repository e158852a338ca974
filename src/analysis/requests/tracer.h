/*
 * Follows a request from its last send back to its arrival, through the threads that held it up.
 * docs/requests.md has the method.
 */
#pragma once
#include "analysis/path/path_parts.h"
#include "analysis/requests/traffic.h"

/* Made once, and then asked any number of times. It borrows the traffic of a detailed profile. */
struct tracer {
	const struct traffic *traffic;
	const struct timeline *timeline;
	struct slice_index index;
	struct matcher matcher;
	struct server *servers; /* by thread_id */
	uint32_t *call_links;	/* by request: its latest call, or a call's previous; from 1 */
	bool *loop_stacks;	/* by stack_id: it waits on many descriptors */
	bool *timer_stacks;	/* likewise: it is in a timer of Node's */
};

void tracer_init(struct tracer *tracer, const struct traffic *traffic);
/* Accepts all zeros. */
void tracer_deinit(struct tracer *tracer);

/* A piece of a request's time, and the thread that was holding it up. */
struct request_step {
	struct interval interval; /* its thread is 0 if none is known */
	struct interval wait; /* of the serving thread, if the step is of whoever ended that wait */
	bool is_queued; /* the serving thread was at other work, which the request stood behind */
	/* No thread was at work on it, so what the interval's thread did then is not to blame. */
	bool is_parked;
	bool is_unfollowed; /* it counts as parked, but nothing is known of it */
	string_id peer;	    /* whose reply it awaited, if that is known */
};

/* An stb_ds array for the caller to free, the latest first. They cover the request exactly. */
struct request_step *trace_request(struct tracer *tracer, const struct request *request);

/* Whether it is a wait for new work, be that idle or not. */
static inline bool awaits_work(const struct query *query, const struct slice *slice)
{
	return slice_role(query, slice).ends_stretch;
}
