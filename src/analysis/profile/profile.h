/* A recording seen through a filter: the time that every report and export is made from. */
#pragma once

#include "analysis/profile/site.h"
#include "query/query.h"

struct times {
	double state_ns[STATE_COUNT];
	double estimated_ns;
};

static inline double times_total_ns(const struct times *times)
{
	return times->state_ns[STATE_RUNNING] + times->state_ns[STATE_RUNNABLE] +
	       times->state_ns[STATE_BLOCKED];
}

void times_add(struct times *sum, const struct times *times);
void times_add_share(struct times *sum, const struct share *share);
/* For sorting: the one that wanted a CPU for longer, or else took longer, comes first. */
int times_compare_busy(const struct times *a, const struct times *b);

struct thread_profile {
	thread_id id;
	struct times times; /* what the filter selects; exact unless that takes samples or a cut */
	double switches, preemptions; /* in the whole window */
	uint64_t first_ns, last_ns;
	double idle_ns; /* in idle waits */
	double busy_ns; /* the rest, less what is no sign of work, such as waits for a child */
	bool is_idle;	/* hardly busy, beside one that is; never if the filter selects part of its
			   time */
	const struct share *shares;
	size_t share_count;
};

struct profile {
	struct recording *recording;
	const struct dictionary *dictionary;
	const struct filter *filter;
	struct window window;

	/* stb_ds arrays. The threads are those with time selected, busiest first. */
	struct thread_profile *threads;
	struct share *shares; /* in the order of their threads' ids */
	struct times times;

	double lost_samples;
	double unchecked_ns; /* left out for having no sample that the filter could be tried on */

	struct query query;
	struct details *details; /* NULL unless from profile_create_detailed() */
	struct call_tree tree;
	call_id unsampled_call; /* with counters: where events without a stack go */
	struct sites sites;
	bool *in_focus; /* by function_id: whether the filter names it */
};

/* Borrows the recording and the filter. */
MUST_CHECK struct error *profile_create(struct recording *recording, const struct filter *filter,
					struct profile **result);
/* The same, but it keeps the slices and the timeline, so that nothing reads the file again. */
MUST_CHECK struct error *profile_create_detailed(struct recording *recording,
						 const struct filter *filter,
						 struct profile **result);
/* Accepts NULL. */
void profile_destroy(struct profile *profile);

static inline void profile_cleanup(struct profile **profile)
{
	profile_destroy(*profile);
}

static inline double profile_duration_ns(const struct profile *profile)
{
	return profile->window.to_ns - profile->window.from_ns;
}

/* Idle waits go last, or are left out, unless the filter asks for certain waits or functions. */
static inline bool is_set_apart(const struct profile *profile, const struct share *share)
{
	return share->role.is_idle && filter_takes_all_states(profile->filter);
}

static inline const struct counts *profile_counts(const struct profile *profile)
{
	return &profile->query.counts;
}

static inline const char *thread_name(const struct profile *profile, thread_id id)
{
	return dictionary_text(profile->dictionary, profile->dictionary->threads[id].name);
}

static inline const struct process *thread_process(const struct profile *profile, thread_id id)
{
	return &profile->dictionary->processes[profile->dictionary->threads[id].process];
}

/* The selected part of a slice, and the share that it is counted in. */
typedef void selected_visitor(void *context, const struct slice *slice, const struct share *share);
/* They come in no order, and add up to the shares. */
MUST_CHECK struct error *profile_visit(const struct profile *profile, selected_visitor *visit,
				       void *context);

/* A sample with the time that it stands for: for whatever draws or exports single ones. */
struct weighted_sample {
	const struct share *share; /* has the thread, state, kind, object and stacks */
	uint64_t start_ns, end_ns; /* as it was seen, within the window. A tick has no length */
	uint64_t length_ns;	   /* of a wait as a whole, even where the window cuts it */
	double ns, waits;	   /* what it adds to its share */
	struct waker waker;
	uint32_t first_slice, slice_count;
	uint8_t type;	 /* enum slice_type. Under SLICE_SPREAD it lies somewhere in its stretch */
	bool is_partial; /* see sample_is_partial() */
};

/*
 * Those of each share add up to it. They are by thread and then by start. Unless `slices` is NULL,
 * it gets those that they refer to. The caller frees both stb_ds arrays, even after a failure.
 */
MUST_CHECK struct error *list_samples(const struct profile *profile,
				      struct weighted_sample **samples, struct slice **slices);

/* One thread's part of such an array. */
struct thread_samples {
	const struct weighted_sample *first, *end;
};
struct thread_samples find_thread_samples(const struct weighted_sample *samples, thread_id thread);
