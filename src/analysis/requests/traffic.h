/* The requests that a program served and the calls that it made: how many, and how long they took.
 */
#pragma once
#include "analysis/profile/profile.h"

/* A request, a call or a busy stretch that the recording lists by itself. */
struct request {
	uint64_t id; /* from 1. No filter changes it */
	uint64_t start_ns, end_ns;
	uint64_t read_ns;	  /* of a request, the first read; of a call, the last; or 0 */
	thread_id reader, sender; /* as in struct exchange. A stretch has its thread as both */
	uint32_t weight;	  /* how many it stands for, at least 1 */
	uint32_t flags;	   /* enum request_flag. If unanswered, its length is a lower bound */
	uint32_t service;  /* an index */
	uint32_t parent;   /* of a call: one more than its request's index, or 0 */
	bool is_estimated; /* of a stretch: an end of it rests on samples */
	/* Its threads may have turned to other goroutines at any time, so they tell nothing. */
	bool is_of_goroutine;
	struct request_calls calls[PEERS_PER_REQUEST];
};

static inline uint64_t request_ns(const struct request *request)
{
	return request->end_ns - request->start_ns;
}

/* For sorting pointers to them, the longest first. */
int compare_request_lengths(const void *left, const void *right);

/* Answered requests that took at least low_ns, and less than low_ns + width_ns. */
struct bar {
	uint64_t low_ns, width_ns;
	double count, ns;
};

/* The empty bar that a latency belongs in. */
struct bar bar_around(uint64_t ns);

enum service_type {
	SERVICE_REQUESTS,  /* that came in at an address */
	SERVICE_STRETCHES, /* of the threads of one name */
	SERVICE_CALLS,	   /* to a peer */
};

struct service {
	enum service_type type;
	string_id name; /* the address, or the threads' name */
	/* The rest is of what the filter selects. */
	double count, ns; /* of those answered */
	double unanswered, out_of_turn;
	bool is_estimated; /* the counts rest on sampled requests */
	/* stb_ds arrays */
	struct bar *bars; /* the shortest first, and none empty */
	struct dated_bar {
		struct window window; /* in which they were found to be over */
		struct bar bar;
	} * history;		       /* as recorded, so only of sockets, and of all threads */
	const struct request **listed; /* the longest first, unanswered ones too */
};

struct traffic {
	const struct profile *profile;
	/* stb_ds arrays */
	struct service *services; /* by type, and then the most time first. Some may be empty */
	struct request *requests; /* by id, which is nearly by start; selected or not */
};

/*
 * Reads the recording, and borrows the profile. Of its filter, the range selects requests by their
 * end, and threads, pids and hosts by who read or sent them. Only a detailed profile gives
 * stretches, for threads whose work the requests do not tell of. Deinit even after a failure.
 */
MUST_CHECK struct error *traffic_init(struct traffic *traffic, const struct profile *profile);
void traffic_deinit(struct traffic *traffic);

/* NULL if there is none. */
const struct request *traffic_find(const struct traffic *traffic, uint64_t id);

static inline bool service_is_empty(const struct service *service)
{
	return service->count + service->unanswered + service->out_of_turn <= 0;
}

/* With the time that unanswered ones are known to have taken. */
double service_all_ns(const struct service *service);

/*
 * The latency that a part of the answered requests, from 0 to 1, did not exceed. It is exact where
 * all of its bar are listed, and else that bar's mean. 0 if none was answered.
 */
double service_percentile_ns(const struct service *service, double part);
