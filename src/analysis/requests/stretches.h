/* Busy stretches: a thread's time between two of its idle waits. docs/waits.md has the method. */
#pragma once
#include "analysis/path/timeline.h"
#include "query/intervals.h"

struct stretch {
	thread_id thread;
	struct window window; /* from the end of one idle wait to the start of the next */
	/* How many it stands for: 1, or more where short idle waits were only sampled. */
	double weight;
	bool is_estimated; /* an end of it rests on samples or polls */
	bool is_open;	   /* the recording ended first */
};

/*
 * Those that begin in the timeline's window, by thread and start: an stb_ds array for the caller to
 * free. The timeline and the index's query are those of one timeline_init_with_query(). Time before
 * a thread's first idle wait is in none. Nor is that after its last, unless the thread is still at
 * it when the recording ends, and has been for longer than in any other. No filter is applied.
 */
struct stretch *list_stretches(const struct timeline *timeline, struct slice_index *index);
