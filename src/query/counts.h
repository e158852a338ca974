/* What the counters gained within a window: by thread, by process and in all. */
#pragma once
#include "query/slices.h"

/* An index of the recording's counters. */
typedef uint32_t counter_id;

enum amount_mark {
	AMOUNT_SCALED = 1,    /* multiplexed */
	AMOUNT_SHORT = 2,     /* some of it went uncounted */
	AMOUNT_ESTIMATED = 4, /* a count was shared out over running time */
	AMOUNT_WITHHELD = 8,  /* the counter is unavailable, or the filter cannot split it */
};

/* A number of events. All zeros is an exact 0. */
struct amount {
	double value;
	uint32_t marks; /* enum amount_mark */
};

static inline void amount_add(struct amount *sum, struct amount amount)
{
	sum->value += amount.value;
	sum->marks |= amount.marks;
}

/* If not, its value means nothing. */
static inline bool amount_is_known(struct amount amount)
{
	return !(amount.marks & AMOUNT_WITHHELD) &&
	       (amount.value != 0 || !(amount.marks & AMOUNT_SHORT));
}

/* The hits that one thread had at one stack. */
struct hit_tally {
	struct hit_situation {
		counter_id counter;
		thread_id thread;
		stack_id user_stack, kernel_stack;
	} key;
	double weight;
	call_id call; /* in the profile's call tree */
};

/* When threads ran, which is when they count. An stb_ds array of these takes slices in any order.
 */
struct running_time {
	thread_id thread;
	uint64_t start_ns, end_ns;
	double ns, before_ns; /* in this one, and in its thread's earlier ones */
};

/* Passes over all but running slices. */
void running_times_add(struct running_time **times, const struct slice *slice);
/* After the last of them. */
void running_times_finish(struct running_time *times);

/* Holds nothing if the recording has no counters. */
struct counts {
	const struct recording *recording;
	struct window window;
	size_t counters;
	bool is_unsplit;    /* the filter selects by state, wait or function, which counts cannot */
	uint32_t *of_names; /* by string_id: one more than the counter_id */
	bool *wanted;	    /* by thread_id: whether the filter takes it */
	struct amount *threads, *processes, *totals; /* `counters` for each */
	struct hit_tally *hits;			     /* stb_ds map */
	/* stb_ds arrays, until counts_finish(): the counts that the window cuts, and what they
	 * need. */
	struct count *cut;
	struct running_time *running;
	struct window
		*cut_stretches; /* two for each thread: at the window's start and at its end */
};

void counts_init(struct counts *counts, const struct recording *recording,
		 const struct filter *filter);
void counts_deinit(struct counts *counts);
/* Passes over all but counts and hits. */
void counts_add_event(struct counts *counts, const struct event *event);
/* A count comes before the slices of its time. */
void counts_add_slice(struct counts *counts, const struct slice *slice);
void counts_finish(struct counts *counts);

/* -1 if the filter leaves the thread out, or there is no such counter to be had. */
int64_t counts_select(const struct counts *counts, thread_id thread, string_id name);
/*
 * Where a count lies. What reaches past an end of the recording is taken to lie within it, unless
 * it reaches into a beginning that was dropped.
 */
struct window count_stretch(const struct recording *recording, const struct count *count);
/* The part of a count that falls in a window. False if they do not meet. */
bool count_within(const struct recording *recording, const struct running_time *running,
		  const struct count *count, struct window window, struct amount *result);

/* Whose counts: a thread's, or else a process's, or else those of all that the filter takes. */
struct count_scope {
	thread_id thread;
	process_id process;
};
#define SCOPE_ALL ((struct count_scope){ 0 })

struct amount counts_get(const struct counts *counts, struct count_scope scope, counter_id counter);
/* The same, whatever the filter says of states, waits and functions. */
struct amount counts_get_whole(const struct counts *counts, struct count_scope scope,
			       counter_id counter);
/* Why an amount of that counter is not known; NULL if it is. */
const char *counts_reason(const struct counts *counts, counter_id counter, struct amount amount);

static inline const char *counter_name(const struct recording *recording, counter_id counter)
{
	return dictionary_text(&recording->dictionary, recording->counters[counter].name);
}

/* "all", "user" or "kernel". */
const char *count_domain_name(enum count_domain domain);
