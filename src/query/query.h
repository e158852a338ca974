/*
 * Adds up the slices that a filter selects. Sums are doubles, which count nanoseconds exactly for a
 * hundred days and which no file can overflow.
 */
#pragma once
#include "query/counts.h"
#include "query/idle.h"
#include "query/slices.h"
#include "query/wait_log.h"

/* The time that one thread spent in one state at one stack: what every table is summed from. */
struct share {
	struct situation situation;
	struct wait_role role;
	enum gap gap; /* if it has no stack, why */
	/* In the profile's call tree: the whole stack, and the call whose self time this is. */
	call_id call, self_call;
	uint32_t index; /* of its situation, as in its slices */
	double ns;
	double estimated_ns; /* the part of ns that does not come from exact waits */
	double waits, estimated_waits;
	struct wait_log *log; /* NULL unless it has sampled waits of its own */
};

/* What is known of a thread in the window, beside its slices. */
struct thread_account {
	double switches, preemptions, lost_samples;
	double doubt_ns; /* how far the window's cut through a span may have put a state off */
	uint64_t first_ns, last_ns;
	double running_ns, unidle_ns; /* whether or not the filter takes those states */
	struct cut_span *cuts;	      /* only while the recording is read */
};

struct query {
	struct recording *recording;
	const struct filter *filter;
	struct window window;
	struct situation_entry *situations; /* stb_ds map */
	struct wait_role *roles;	    /* by situation */
	struct share *shares; /* stb_ds array: those selected, in no order, without calls */
	struct thread_account *threads; /* by thread_id */
	double unchecked_ns; /* left out for having no sample that the filter could be tried on */
	struct counts counts;
	/* If it keeps them, stb_ds arrays of all that the recording has, selected or not. */
	bool keeps_slices;
	struct slice *slices; /* by thread, and then by start */
	struct count *kept_counts;
};

/* Reads the recording once, and borrows it and the filter. Deinit even after a failure. */
MUST_CHECK struct error *query_init(struct query *query, struct recording *recording,
				    const struct filter *filter);
/* The same, but it keeps the slices, and `visit` sees every event on the way. */
MUST_CHECK struct error *query_init_keeping(struct query *query, struct recording *recording,
					    const struct filter *filter, event_visitor *visit,
					    void *context);
void query_deinit(struct query *query);

/* Gives all slices and counts again. Unless they were kept, that reads the recording. */
MUST_CHECK struct error *query_replay(const struct query *query, struct slice_sink sink);
/* How much of a slice lies in the window and in the filter's intervals, from 0 to 1. */
double query_part_of(const struct query *query, const struct slice *slice);

static inline const struct situation *slice_situation(const struct query *query,
						      const struct slice *slice)
{
	return &query->situations[slice->situation].key;
}

static inline struct wait_role slice_role(const struct query *query, const struct slice *slice)
{
	return query->roles[slice->situation];
}
