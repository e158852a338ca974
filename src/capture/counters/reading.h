/* What the kernel says of an event, and the count that follows from it. */
#pragma once
#include "capture/observations.h"

/* Laid out as read() and bpf_perf_event_read_value() give it. */
struct reading {
	uint64_t value;
	uint64_t enabled_ns, running_ns; /* the latter is less if events took turns on the PMU */
};

/* Adds what an event gained in a stretch: scaled up to all of it, or missed if it never ran. */
void counts_add_gain(struct observed_counts *counts, uint32_t event, struct reading gain);
