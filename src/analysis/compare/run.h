/* The figures of one run, under names that hold from run to run and from build to build. */
#pragma once
#include "analysis/profile/profile.h"

enum measure {
	MEASURE_ELAPSED,
	MEASURE_STATE,
	MEASURE_SWITCHES,
	MEASURE_PREEMPTIONS,
	MEASURE_COUNTER,
	/* Of the requests at one address, or the calls to one peer. */
	MEASURE_ANSWERED,
	MEASURE_UNANSWERED,
	MEASURE_MEDIAN,
	MEASURE_P99,
	MEASURE_FUNCTION,	   /* its time in one state */
	MEASURE_FUNCTION_SWITCHES, /* the times that a thread left a CPU there */
	MEASURE_OBJECT,
};

static inline bool measure_is_of_address(enum measure measure)
{
	return measure >= MEASURE_ANSWERED && measure <= MEASURE_P99;
}

static inline bool measure_is_latency(enum measure measure)
{
	return measure == MEASURE_MEDIAN || measure == MEASURE_P99;
}

static inline bool measure_is_time(enum measure measure)
{
	return measure == MEASURE_ELAPSED || measure == MEASURE_STATE ||
	       measure == MEASURE_FUNCTION || measure == MEASURE_OBJECT ||
	       measure_is_latency(measure);
}

/* Text is "" where there is none, and belongs to the run. */
struct measurement {
	enum measure measure;
	enum thread_state state;
	enum wait_kind kind; /* of an object */
	const char *name;    /* of the function, counter, object or address */
	/* A function with no symbol has that name only within `build`, and `vague_name` beyond it.
	 */
	const char *build, *vague_name;
	const char *callee; /* the library function that it was in */
	const char *module; /* the name of the file with the callee, or else the function */
	const char *location;
	bool is_gap;  /* [lost] or [unsampled] */
	bool is_call; /* the address is a peer's */

	double value;	/* nanoseconds, or a count; NAN if it is unavailable */
	double idle_ns; /* the part from threads that merely lasted as long as the run */
};

/* As struct condition. */
struct run_condition {
	const char *key, *value; /* the value is NULL if it is unavailable */
	uint32_t flags;
	double amount, step;
};

struct run {
	char *path;
	uint64_t offset, end; /* of the member that it is, if the file is merged; else 0 */
	double elapsed_ns;
	uint32_t capabilities; /* enum capability */
	const char *recorder;  /* the same in runs whose functions and waits were named alike */
	/* stb_ds arrays. Several may be of one thing. The busiest address that it served is first.
	 */
	struct measurement *measurements;
	struct run_condition *conditions;
	struct run_text {
		char *key;
	} * texts;
};

static inline bool run_has(const struct run *run, enum capability capability)
{
	return run->capabilities & capability;
}

/* Keeps nothing of the profile. Deinit even after a failure. */
MUST_CHECK struct error *run_init(struct run *run, const char *path, const struct profile *profile);
void run_deinit(struct run *run);

/* A copy that lasts as long as the run. */
const char *run_keep(struct run *run, const char *text);

/* The name that a share is measured under. The caller frees it. */
char *blamed_function(const struct profile *profile, const struct share *share);
/* A copy, for the caller to free, with * for each port, pid, address or other number. */
char *without_identities(const char *object);
