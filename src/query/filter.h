/* Which part of a recording to look at. Within a field any entry may match; every field must. */
#pragma once
#include "query/calls.h"
#include "recording/recording.h"

struct moment {
	enum {
		MOMENT_UNSET,
		MOMENT_OFFSET,	 /* from the recording's start */
		MOMENT_REALTIME, /* since the Unix epoch */
		MOMENT_OF_DAY,	 /* since local midnight, on the day that suits the recording */
	} base;
	uint64_t ns;
};

/* A stretch of CLOCK_MONOTONIC. */
struct window {
	uint64_t from_ns, to_ns;
};

/* A stretch of one thread's life. */
struct interval {
	thread_id thread;
	struct window window;
	bool is_traced; /* the timeline knows the rest */
	uint8_t state, waker_type;
};

/* All zeros selects everything. The lists are stb_ds arrays, and their text is borrowed. */
struct filter {
	const char **threads; /* globs of names, or tids */
	const char **hosts;   /* globs */
	uint32_t *pids;
	uint32_t states, kinds; /* a bit for each */
	const char **objects, **functions;
	uint64_t min_wait_ns;
	struct moment from, to;
	uint64_t last_ns;
	/* Requests by id and by length. select_requests() turns them into `intervals`. */
	uint64_t *requests;
	uint64_t slower_than_ns;
	bool native;		    /* stacks keep an interpreter's machinery */
	struct interval *intervals; /* only this time; by thread and start, and with no overlap */
	double unlisted_part; /* of those requests' time, what `intervals` lacks: they are a sample
			       */
};

void filter_deinit(struct filter *filter);

bool filter_has_range(const struct filter *filter);
/* Whether it asks for something that only a sample can tell. */
bool filter_needs_samples(const struct filter *filter);
/* Whether a thread that it takes is taken whatever it does. */
bool filter_takes_all_states(const struct filter *filter);
bool filter_is_set(const struct filter *filter);

static inline bool filter_names_requests(const struct filter *filter)
{
	return filter->requests || filter->slower_than_ns;
}
bool filter_takes_request(const struct filter *filter, uint64_t id, uint64_t length_ns);

/* Lies within the recording, and may be empty. */
struct window filter_window(const struct filter *filter, const struct recording *recording);
/* The time of day at a moment of CLOCK_MONOTONIC, as a MOMENT_REALTIME would give it. */
uint64_t recording_realtime_ns(const struct recording *recording, uint64_t time_ns);

static inline uint64_t window_overlap_ns(struct window window, uint64_t start_ns, uint64_t end_ns)
{
	start_ns = start_ns > window.from_ns ? start_ns : window.from_ns;
	end_ns = end_ns < window.to_ns ? end_ns : window.to_ns;
	return end_ns > start_ns ? end_ns - start_ns : 0;
}

/* A target that does so has only launched what matters. */
static inline bool ends_early(struct window window, uint64_t end_ns)
{
	return end_ns < window.from_ns + (window.to_ns - window.from_ns) / 2;
}

bool filter_takes_thread(const struct filter *filter, const struct dictionary *dictionary,
			 thread_id id);

/* Whether one of the globs matches the name, or is the name: think of `operator[]`. */
bool globs_match(const char *const *globs, const char *name);

/* A mask of no bits takes every value. */
static inline bool mask_takes(uint32_t mask, uint32_t value)
{
	return !mask || (mask >> value & 1);
}

/* `globs` is an stb_ds array. Returns whether each stack has such a function, for the caller to
 * free. */
bool *match_stacks(const struct dictionary *dictionary, const char *const *globs);
/* A kernel function goes by its name with or without KERNEL_SUFFIX. */
bool match_function(const struct dictionary *dictionary, const char *const *globs,
		    function_id function);

/* Whose socket a wait was on. Each is a bit, so that a row can have several. */
enum direction {
	DIRECTION_INBOUND = 1, /* a listener, or a connection that was accepted */
	DIRECTION_OUTBOUND = 2,
};

/* What a thread was doing: all that slices must have in common to be added up. A key: no padding.
 */
struct situation {
	thread_id thread;
	stack_id user_stack, kernel_stack;
	string_id object, operation;
	uint32_t flags; /* enum sample_flag: its socket, and the replies that were awaited */
	uint8_t state, kind;
	bool long_enough; /* a wait of at least the filter's min_wait_ns */
	bool is_lost;
};

struct situation sample_situation(const struct sample *sample, const struct filter *filter);

static inline enum gap situation_gap(const struct situation *situation)
{
	if (situation->user_stack || situation->kernel_stack)
		return GAP_NONE;
	return situation->is_lost ? GAP_LOST : GAP_UNSAMPLED;
}

/* All of a filter but its times, made ready for one recording. It borrows both. */
struct matcher {
	const struct filter *filter;
	const struct dictionary *dictionary;
	bool *stacks; /* by stack_id */
};

enum match {
	MATCH_NO,
	MATCH_YES,
	MATCH_UNKNOWN, /* a sample could have matched, but there is none */
};

void matcher_init(struct matcher *matcher, const struct filter *filter,
		  const struct dictionary *dictionary);
void matcher_deinit(struct matcher *matcher);
enum match match_situation(const struct matcher *matcher, const struct situation *situation);
/* The same, whichever thread it is of. */
enum match match_activity(const struct matcher *matcher, const struct situation *situation);
