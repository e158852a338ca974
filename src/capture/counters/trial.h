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
