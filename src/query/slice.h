/* A stretch of one thread's life, in one situation. slices.h makes them. */
#pragma once
#include "query/filter.h"

enum slice_type {
	SLICE_EXACT,  /* a wait that was certain to be sampled */
	SLICE_DRAWN,  /* the time that a tick, a short wait or a polled one stands for */
	SLICE_SPREAD, /* time for which its thread has no sample, or a sum from a server */
};

struct slice {
	uint64_t start_ns, end_ns;
	/* Its time is its length, unless it shares that stretch evenly with others. */
	double ns, estimated_ns, waits;
	/* When its sample began, or 0 if it has none; how long that wait was as a whole. */
	uint64_t seen_ns, length_ns;
	struct waker waker;
	thread_id thread;
	uint32_t situation; /* an index of the map that slice_recording() fills */
	uint8_t state;	    /* enum thread_state */
	uint8_t type;	    /* enum slice_type */
	bool is_partial;    /* see sample_is_partial() */
};

/* How much of a slice lies in a window, from 0 to 1. */
static inline double slice_part_in(const struct slice *slice, struct window window)
{
	if (slice->start_ns >= window.from_ns && slice->end_ns < window.to_ns)
		return 1;
	double inside_ns = window_overlap_ns(window, slice->start_ns, slice->end_ns);
	return inside_ns > 0 ? inside_ns / (slice->end_ns - slice->start_ns) : 0;
}

/* That part of its time and waits. An exact wait counts once wherever it reaches. */
struct slice slice_scale(const struct slice *slice, double part);

int compare_by_sample(const void *left, const void *right);
/*
 * Sorts an stb_ds array by thread, and then so that the slices of each sample are together. Those
 * that have none count as one sample for each situation.
 */
void sort_by_sample(struct slice *slices);
/* The sample whose slices begin at *index, which moves past them. It has their hull and sums. */
struct slice join_sample(const struct slice *slices, size_t *index);

struct situation_entry {
	struct situation key;
};

typedef void slice_visitor(void *context, const struct slice *slice);

struct slice_sink {
	slice_visitor *slice;
	event_visitor *event; /* may be NULL. It sees a span before that span's slices */
	bool wants_turns;     /* or slices that are as well placed as can be */
	void *context;
};
