/* Finding out what this user can count, by trying. */
#pragma once
#include "capture/counters/plan.h"

/* Opens each event for a moment. As an engine does, it fills in refusals and narrows to user mode.
 */
void try_plan(struct counter_plan *plan);

/* Its absence, or the refusal of one of its events; or NULL. */
const char *why_unavailable(const struct counter_plan *plan, const struct planned_counter *counter);

/* In user mode alone, the kernel would accept it and count zero. */
bool event_is_kernel_only(const struct kernel_event *event);
/* The clocks count all of a thread's running time, whatever is excluded. */
bool event_ignores_domain(const struct kernel_event *event);

/* A thread's totals in /proc that can stand in for a perf event. */
enum proc_total {
	TOTAL_NONE,
	TOTAL_RUNNING,
	TOTAL_FAULTS,
	TOTAL_MINOR_FAULTS,
	TOTAL_MAJOR_FAULTS,
	TOTAL_SWITCHES,
};

/* Which of the totals in /proc counts the same as the event. */
enum proc_total proc_total_for(const struct kernel_event *event);
