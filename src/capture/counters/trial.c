#include "capture/counters/trial.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/containers.h"
#include "capture/counters/refusal.h"

static bool is_software(const struct kernel_event *event, uint64_t config)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == config;
}

bool event_is_kernel_only(const struct kernel_event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT ||
	       is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       is_software(event, PERF_COUNT_SW_CGROUP_SWITCHES);
}

bool event_ignores_domain(const struct kernel_event *event)
{
	return is_software(event, PERF_COUNT_SW_TASK_CLOCK) ||
	       is_software(event, PERF_COUNT_SW_CPU_CLOCK);
}

enum proc_total proc_total_for(const struct kernel_event *event)
{
	static const enum proc_total totals[] = {
		[PERF_COUNT_SW_CPU_CLOCK] = TOTAL_RUNNING,
		[PERF_COUNT_SW_TASK_CLOCK] = TOTAL_RUNNING,
		[PERF_COUNT_SW_PAGE_FAULTS] = TOTAL_FAULTS,
		[PERF_COUNT_SW_PAGE_FAULTS_MIN] = TOTAL_MINOR_FAULTS,
		[PERF_COUNT_SW_PAGE_FAULTS_MAJ] = TOTAL_MAJOR_FAULTS,
		[PERF_COUNT_SW_CONTEXT_SWITCHES] = TOTAL_SWITCHES,
	};
	bool has_one = event->attr.type == PERF_TYPE_SOFTWARE &&
		       event->attr.config < COUNT_OF(totals) &&
		       kernel_event_domain(event) == DOMAIN_ALL;
	return has_one ? totals[event->attr.config] : TOTAL_NONE;
}

/* Returns 0 or an errno. */
static int try_open(struct perf_event_attr attr)
{
	attr.disabled = true;
	AUTO_CLOSE int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? errno : 0;
}

void try_plan(struct counter_plan *plan)
{
	array_each(event, plan->events) {
		int errnum = proc_total_for(event) ? 0 : try_open(event->attr);
		if ((errnum == EACCES || errnum == EPERM) &&
		    kernel_event_domain(event) == DOMAIN_ALL && !event_is_kernel_only(event)) {
			event->attr.exclude_kernel = event->attr.exclude_hv = true;
			errnum = try_open(event->attr);
		}
		if (errnum)
			event->refusal = explain_refusal(event, errnum);
	}
}

const char *why_unavailable(const struct counter_plan *plan, const struct planned_counter *counter)
{
	array_each(term, counter->terms)
		if (plan->events[term->event].refusal)
			return plan->events[term->event].refusal;
	return counter->absence;
}
