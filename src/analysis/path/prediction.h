/* How long a path would take with some functions faster. docs/why.md has the model. */
#pragma once
#include "analysis/path/path.h"
#include "analysis/path/savings.h"

/* What an answer can rest on. A doubt is settled one way for each bound. */
enum premise {
	ASSUME_SLEEPS,
	ASSUME_DEADLINES,
	ASSUME_ANSWERS,
	ASSUME_ORDER,
	ASSUME_CHILDREN,
	ASSUME_DRAINING,
	ASSUME_LOCKS,
	ASSUME_CPUS,
	DOUBT_SLEEPS,
	DOUBT_SCHEDULES,
	DOUBT_ARRIVALS,
	DOUBT_QUEUES,
	DOUBT_LOCKS,
	DOUBT_CPUS,
	DOUBT_POOLS,
	PREMISE_COUNT,
};

struct prediction {
	double low_ns, high_ns;
	bool is_narrow; /* enough for their middle to stand for both */
	bool rests_on[PREMISE_COUNT];
};

static inline double prediction_middle_ns(const struct prediction *prediction)
{
	return (prediction->low_ns + prediction->high_ns) / 2;
}

/* Replays every thread, so another path may take over. `cuts` is an stb_ds array. */
struct prediction predict(const struct path *path, const struct cut *cuts);
