/* perf's records of execs and of new executable memory, put back in order of time. */
#pragma once
#include <linux/perf_event.h>

#include "capture/engine.h"

struct mapping_records {
	struct pending_mapping *pending; /* stb_ds array */
	size_t delivered;
	bool is_sorted;
};

/* Asks for these records from an event. */
void mapping_records_request(struct perf_event_attr *attributes);

/* Whether it tells of an exec or a mapping. Such a record begins with the pid. */
bool changes_code(const struct perf_event_header *header);
/* Keeps a record if it is one of these. It ends with its time. */
void mapping_records_add(struct mapping_records *records, const struct perf_event_header *header);
/* Passes on those up to time_ns. */
void mapping_records_deliver(struct mapping_records *records, uint64_t time_ns,
			     const struct capture_sink *sink);
void mapping_records_deinit(struct mapping_records *records);
