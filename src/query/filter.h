/* Which part of a recording to look at. Within a field any entry may match; every field must. */
#pragma once
#include "recording/recording.h"

struct moment {
	enum {
		MOMENT_UNSET,
		MOMENT_OFFSET,	 /* from the recording's start */
		MOMENT_REALTIME, /* since the Unix epoch */
	} base;
	uint64_t ns;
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
};

/* A stretch of CLOCK_MONOTONIC. */
struct window {
	uint64_t from_ns, to_ns;
};

void filter_deinit(struct filter *filter);

bool filter_has_range(const struct filter *filter);
/* Whether it asks for something that only a sample can tell. */
bool filter_needs_samples(const struct filter *filter);
/* Whether a thread that it takes is taken whatever it does. */
bool filter_takes_all_states(const struct filter *filter);
bool filter_is_set(const struct filter *filter);

/* Lies within the recording, and may be empty. */
struct window filter_window(const struct filter *filter, const struct recording *recording);
/* The time of day at a moment of CLOCK_MONOTONIC, as a MOMENT_REALTIME would give it. */
uint64_t recording_realtime_ns(const struct recording *recording, uint64_t time_ns);
uint64_t window_overlap_ns(struct window window, uint64_t start_ns, uint64_t end_ns);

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
