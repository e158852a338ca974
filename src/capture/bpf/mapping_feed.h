/*
 * Execs and mappings of the whole machine, from one perf event per CPU. Events that tasks inherit
 * would add to the cost of every switch.
 */
#pragma once
#include "capture/mapping_records.h"
#include "capture/perf_event.h"

struct mapping_feed {
	int *fds;		 /* stb_ds array; each is readable when it has a record */
	struct perf_ring *rings; /* stb_ds array */
	struct mapping_records records;
	uint64_t collected_ns;
};

/* Deinit even after a failure. */
MUST_CHECK struct error *mapping_feed_init(struct mapping_feed *feed);
void mapping_feed_deinit(struct mapping_feed *feed);

/* Passes on everything that happened up to time_ns, which is in the past. */
void mapping_feed_deliver(struct mapping_feed *feed, uint64_t time_ns,
			  const struct capture_sink *sink);
