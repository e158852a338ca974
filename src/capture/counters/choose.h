/* From the names that a user gives to a plan. */
#pragma once
#include "base/error.h"
#include "capture/counters/plan.h"

/*
 * Adds the counter NAME[:u|:k], unless the plan has it. `domain` holds where the name gives none.
 * An event that this machine lacks is added with its absence; an unknown name is an error that
 * gives the nearest one. `index`, if not NULL, gets its place among the plan's counters.
 */
MUST_CHECK struct error *plan_add_counter(struct counter_plan *plan, const char *name,
					  enum count_domain domain, uint32_t *index);

/* Adds the counter, and makes it the one that takes stacks. */
MUST_CHECK struct error *plan_sample_on(struct counter_plan *plan, const char *name,
					uint64_t period);
