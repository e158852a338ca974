/* The critical path: for each moment of one thread's life, the thread that was holding it up. */
#pragma once
#include "analysis/path/timeline.h"

/* Some or all of one slice. */
struct step {
	uint64_t start_ns, end_ns;
	thread_id thread;
	uint32_t slice;	 /* its index in that thread's lane */
	uint32_t within; /* one more than the index of the followed wait that it explains, or 0 */
};

/* A thread in the tree of who waited for whom. */
struct link {
	struct link_key {
		uint32_t waiter; /* a link with a smaller index; the first link has itself */
		thread_id thread;
	} key;
	uint32_t depth;
	uint64_t own_ns, total_ns; /* on the path; the same, with those that it waited for */
	uint64_t first_ns, last_ns;
};

struct path {
	const struct timeline *timeline;
	thread_id subject;
	struct window window;  /* the subject's life within the timeline's window */
	uint64_t untraced_ns;  /* where turns are missing, so that no waker could be followed */
	struct step *steps;    /* stb_ds array, the latest first. They cover the window exactly */
	struct step *followed; /* stb_ds array: the waits that their wakers' steps replace */
	struct link *links;    /* stb_ds map. The first is the subject */
};

/* Borrows the timeline. */
void path_init(struct path *path, const struct timeline *timeline, thread_id subject);
/* The same, for a part of the subject's life. The cost follows the path, not the timeline. */
void path_init_within(struct path *path, const struct timeline *timeline, thread_id subject,
		      struct window window);

/* The thread to follow from a blocked slice of another, in place of its waker; or 0. */
typedef thread_id path_guide(void *context, thread_id thread, const struct lane_slice *slice);
void path_init_guided(struct path *path, const struct timeline *timeline, thread_id subject,
		      struct window window, path_guide *guide, void *context);
void path_deinit(struct path *path);

static inline uint64_t path_wall_ns(const struct path *path)
{
	return path->window.to_ns - path->window.from_ns;
}

/* Whether so little is untraced that a prediction can rest on it. */
static inline bool path_is_traced(const struct path *path)
{
	return path->untraced_ns <= path_wall_ns(path) / 100;
}
