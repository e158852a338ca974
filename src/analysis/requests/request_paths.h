/* What requests spent their time on, the slow ones beside the typical. */
#pragma once
#include "analysis/requests/tracer.h"

/* A row of a path. The flags are as in its steps. */
struct request_part {
	struct part part;
	struct doing wait; /* of the serving thread, if the part is of whoever ended that wait */
	bool is_queued;
	bool awaits_client; /* the part is a wait on a connection that was accepted */
	bool is_parked; /* then the part has no stack, and is a wait for the peer if it has one */
	bool is_unfollowed;
	string_id peer; /* of one that is parked */
};

/* What the serving thread itself was doing. */
static inline const struct doing *served_doing(const struct request_part *part)
{
	return part->wait.thread ? &part->wait : &part->part.key;
}

/* Some requests together. The lists are stb_ds arrays, the longest first. */
struct request_group {
	double count, ns;
	bool is_estimated;	   /* it rests on sampled requests */
	struct request_part *path; /* with passed_over_ns, it adds up to ns */
	double passed_over_ns;	   /* what the filter does not take */
	struct peer_calls {
		string_id key;
		double count, ns;
		double usual_count; /* in one request; the mean, by the time of the calls */
		bool is_inferred;
	} * calls;
};

/* The longest come first. Each counts by its weight. Of very many, an even choice stands for all.
 */
void request_group_init(struct request_group *group, struct tracer *tracer,
			const struct request *const *requests, size_t count,
			enum part_grouping grouping);
/* By stack, and whatever its weight. */
void request_alone_init(struct request_group *group, struct tracer *tracer,
			const struct request *request);
void request_group_deinit(struct request_group *group);
double request_group_queued_ns(const struct request_group *group);

/* A service's requests, split into the slow and the typical. */
struct latencies {
	uint64_t over_ns;  /* the filter's slower_than_ns, or else the tail that dwell picks */
	bool is_even;	   /* none stands out, so that tail is merely the slowest tenth */
	size_t slow_count; /* they are the first so many of the service's listed ones */
	struct request_group slow, typical;
};

void latencies_init(struct latencies *latencies, struct tracer *tracer,
		    const struct service *service, enum part_grouping grouping);
void latencies_deinit(struct latencies *latencies);
