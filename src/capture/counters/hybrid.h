/*
 * A hybrid CPU has a PMU for each kind of core, and an event counts on only one of them. While its
 * thread is on another kind, the kernel reports it just as if it had lost its turn on the PMU.
 */
#pragma once
#include <linux/perf_event.h>
#include <stddef.h>

#include "capture/counters/reading.h"

#define MOST_CORE_KINDS 4
#define PMU_FOLDER "/sys/bus/event_source/devices"

struct core_kinds {
	size_t count; /* under 2 if all cores are alike */
	uint32_t pmu_types[MOST_CORE_KINDS];
};

struct core_kinds find_core_kinds(const char *pmu_folder);

/* The events that are opened for one that is wanted. They differ from it only in their config. */
struct event_parts {
	size_t count;
	uint64_t configs[MOST_CORE_KINDS];
	bool misses_cores;
};

/* `can_open` tries an event. */
struct event_parts split_by_core(const struct core_kinds *kinds, struct perf_event_attr event,
				 bool (*can_open)(struct perf_event_attr));

/* As counts_add_gain(), with a gain for each part. Time on a core that none counts is not made up.
 */
void counts_add_parts(struct observed_counts *counts, uint32_t event,
		      const struct event_parts *parts, const struct reading *gains);
