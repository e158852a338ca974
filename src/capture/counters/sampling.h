/* How the event that --sample-on names is set up to give stacks. */
#pragma once
#include "capture/counters/plan.h"
#include "capture/engine.h"

#define LOST_HITS_NOTE                                                                             \
	"Some stacks of --sample-on came too fast and were lost, so its weights are short."

/* NULL if there is none, or if it cannot even be counted. The plan may be NULL. */
const struct kernel_event *sampled_event(const struct counter_plan *plan);

/* That event, with a period; or with a frequency, and then each sample carries its own period. */
struct perf_event_attr sampling_attributes(const struct capture_options *options);

void note_sampling_refusal(const struct capture_sink *sink, const struct kernel_event *event,
			   int errnum);

static inline bool is_software_event(const struct kernel_event *event, enum perf_sw_ids id)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == id;
}

/* Whether user mode never sees it. */
static inline bool happens_in_kernel(const struct kernel_event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT ||
	       is_software_event(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       is_software_event(event, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       is_software_event(event, PERF_COUNT_SW_CGROUP_SWITCHES);
}
