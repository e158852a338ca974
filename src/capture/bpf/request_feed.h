/* The engine's side of the request hooks: chooses them, and collects what they have counted. */
#pragma once
#include "capture/bpf/programs.h"

struct request_feed {
	const struct capture_sink *sink;
	struct shared_requests *shared;
	struct histogram *histograms; /* mapped; NULL if requests are not recorded */
	struct bpf_link **links;      /* stb_ds array */
	const char *absence;	      /* what to tell the user if they are not */
	int sweep_fd;
	uint64_t swept_ns, collected_ns;
	uint64_t ended_ns; /* 0 until the last checkpoint */
	bool is_introduced[MAX_ENDPOINTS];
};

/* Returns whether requests are recorded. If not, the other functions do nothing. */
bool request_feed_init(struct request_feed *feed, const struct programs *programs,
		       const struct capture_options *options, const struct capture_sink *sink);
/* Accepts a zeroed one. */
void request_feed_deinit(struct request_feed *feed);

void request_feed_start(struct request_feed *feed);
/* Call it often. It has the kernel report the requests that silence has ended. */
void request_feed_tend(struct request_feed *feed, uint64_t now_ns);
/* Tells the sink of an endpoint, unless it knows that already. */
void request_feed_introduce(struct request_feed *feed, uint32_t number);
void request_feed_deliver(struct request_feed *feed, const struct request_event *event);
/* Delivers the counts since the last one. Drain the ring afterwards. */
void request_feed_checkpoint(struct request_feed *feed, uint64_t time_ns, bool is_last);
