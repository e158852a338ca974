/* What the perf engine makes of each record. */
#pragma once
#include "capture/polling/perf_source.h"

/* What the records of the event of --sample-on are turned into. */
enum {
	RECORD_HIT = 1 << 16,
	RECORD_HITS_LOST,
};

#define SAMPLE_FIELDS                                                                              \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |      \
	 PERF_SAMPLE_STACK_USER)

uint64_t perf_record_time_ns(const struct perf_event_header *header);
/* They must come in order of time. */
void handle_perf_record(struct perf_source *source, const struct perf_event_header *header);
