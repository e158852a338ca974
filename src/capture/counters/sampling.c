#include "capture/counters/sampling.h"

#include "base/clock.h"
#include "base/memory.h"
#include "capture/counters/refusal.h"
#include "capture/perf_event.h"

/* Primes, so that a loop does not stay in step. */
#define PERIOD_OF_COMMON_EVENTS 101
#define PERIOD_OF_RARE_EVENTS 3

const struct kernel_event *sampled_event(const struct counter_plan *plan)
{
	const struct counter_term *term =
		plan && plan->sampled ? plan->counters[plan->sampled - 1].terms : NULL;
	return term && !plan->events[term->event].refusal ? &plan->events[term->event] : NULL;
}

/* 0 for a frequency. The kernel's search for one weighs the bursts of software events badly. */
static uint64_t default_period(const struct kernel_event *event, uint32_t frequency_hz)
{
	if (event->attr.type == PERF_TYPE_TRACEPOINT)
		return PERIOD_OF_COMMON_EVENTS;
	if (event->attr.type != PERF_TYPE_SOFTWARE)
		return 0;
	switch (event->attr.config) {
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		return offbeat_period_ns(NS_PER_S / frequency_hz);
	case PERF_COUNT_SW_PAGE_FAULTS:
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		return PERIOD_OF_COMMON_EVENTS;
	default:
		return PERIOD_OF_RARE_EVENTS;
	}
}

struct perf_event_attr sampling_attributes(const struct capture_options *options)
{
	const struct kernel_event *event = sampled_event(options->counters);
	struct perf_event_attr attributes = event->attr;
	attributes.sample_period =
		options->counters->sample_period ?: default_period(event, options->frequency_hz);
	if (!attributes.sample_period) {
		attributes.freq = 1;
		attributes.sample_freq = options->frequency_hz;
		/* With a fixed period, this would make a software event sample every time. */
		attributes.sample_type = PERF_SAMPLE_PERIOD;
	}
	return attributes;
}

void note_sampling_refusal(const struct capture_sink *sink, const struct kernel_event *event,
			   int errnum)
{
	AUTO_FREE char *reason = explain_refusal(event, errnum);
	AUTO_FREE char *text =
		xasprintf("%s is counted, but has no stacks: %s.", event->name, reason);
	sink->note(sink->context, text);
}
