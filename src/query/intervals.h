/*
 * What threads were doing in many short intervals, such as the steps of a path.
 *
 * The slices that lie in an interval are right for all of a thread's time, but a short turn's slice
 * mostly comes from a sample that was taken in some other turn. So where the timeline knows an
 * interval's state, the samples that were taken within the intervals go first.
 */
#pragma once
#include "query/query.h"

/* Made once, and then asked any number of times. It borrows a query that keeps its slices. */
struct slice_index {
	const struct query *query;
	struct indexed_thread *threads; /* by thread_id, each filled when first needed */
};

void slice_index_init(struct slice_index *index, const struct query *query);
/* Accepts all zeros. */
void slice_index_deinit(struct slice_index *index);

/* The slice that is most like what the interval was, which has a state. NULL if there is none. */
const struct slice *find_likest_slice(struct slice_index *index, const struct interval *interval);

/* `ns` of the interval, or of it and its like, is as the slice says. NULL says nothing. */
typedef void portion_visitor(void *context, const struct interval *interval,
			     const struct slice *slice, double ns, bool is_estimated);

/*
 * Deals out all the time of an stb_ds array of intervals, which are in any order. The cost follows
 * their number and length, and not the recording's.
 */
void attribute_intervals(struct slice_index *index, const struct interval *intervals,
			 portion_visitor *visit, void *context);
