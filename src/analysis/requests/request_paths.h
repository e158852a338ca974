/* What requests spent their time on: the critical path from the last send back to the arrival. */
#pragma once
#include "analysis/path/path_parts.h"
#include "analysis/requests/traffic.h"

/* Made once, and then asked any number of times. It borrows the traffic of a detailed profile. */
struct tracer {
	const struct traffic *traffic;
	struct slice_index index;
};

void tracer_init(struct tracer *tracer, const struct traffic *traffic);
/* Accepts all zeros. */
void tracer_deinit(struct tracer *tracer);

/* A piece of a request's time, and the thread that was holding it up. */
struct request_step {
	struct interval interval;
	bool is_queued; /* that thread was at other work, which the request stood behind */
	string_id peer; /* or else it awaited the reply to a call; 0 if not */
};

/* An stb_ds array for the caller to free, the latest first. They cover the request exactly. */
struct request_step *trace_request(struct tracer *tracer, const struct request *request);

/* A row of a path. */
struct request_part {
	struct part part;
	bool is_queued;
	string_id peer; /* as in a step */
};

/* Some requests together. */
struct request_group {
	double count, ns;
	bool is_estimated;	   /* it rests on sampled requests */
	struct request_part *path; /* stb_ds array, the longest first. It adds up to ns */
};

/* Each counts by its weight. Of very many, an even choice stands for all. */
void request_group_init(struct request_group *group, struct tracer *tracer,
			const struct request *const *requests, size_t count,
			enum part_grouping grouping);
void request_group_deinit(struct request_group *group);

/* A service's requests, split into the slow and the typical. */
struct latencies {
	uint64_t over_ns;  /* the filter's slower_than_ns, or else the tail that dwell picks */
	size_t slow_count; /* they are the first so many of the service's listed ones */
	struct request_group slow, typical;
};

void latencies_init(struct latencies *latencies, struct tracer *tracer,
		    const struct service *service, enum part_grouping grouping);
void latencies_deinit(struct latencies *latencies);
