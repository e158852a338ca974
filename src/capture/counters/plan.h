/* What to count: the user's counters, and the kernel's events that they are made of. */
#pragma once
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/count_domain.h"
#include "capture/observations.h"

/* Something that perf_event_open() counts. Counters share them. */
struct kernel_event {
	struct perf_event_attr attr; /* only what selects it: size, type, configs and exclusions */
	char *name;
	char *refusal; /* set by the engine: why it cannot be counted; or NULL */
};

struct counter_term {
	uint32_t event; /* an index of the plan's events */
	int32_t factor;
};

struct planned_counter {
	char *name;		    /* as it is recorded and shown */
	char *absence;		    /* why this machine has no such event; or NULL */
	bool is_preset;		    /* one of PAPI's */
	struct counter_term *terms; /* stb_ds array: it is their sum. Empty under `absence` */
};

/* All zeros is an empty plan. The engine fills in refusals, and may narrow an event to user mode.
 */
struct counter_plan {
	struct kernel_event *events; /* stb_ds arrays; at most MAX_KERNEL_EVENTS events */
	struct planned_counter *counters;
	/* The one that --sample-on names, plus one; or 0. If it is there, it has a single term. */
	uint32_t sampled;
	uint64_t sample_period; /* events for each stack; 0 leaves it to the engine */
};

void counter_plan_deinit(struct counter_plan *plan);

static inline enum count_domain kernel_event_domain(const struct kernel_event *event)
{
	if (event->attr.exclude_kernel)
		return DOMAIN_USER;
	return event->attr.exclude_user ? DOMAIN_KERNEL : DOMAIN_ALL;
}
