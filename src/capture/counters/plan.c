#include "capture/counters/plan.h"

#include "base/containers.h"

void counter_plan_deinit(struct counter_plan *plan)
{
	array_each(event, plan->events) {
		free(event->name);
		free(event->refusal);
	}
	array_each(counter, plan->counters) {
		free(counter->name);
		free(counter->absence);
		arrfree(counter->terms);
	}
	arrfree(plan->events);
	arrfree(plan->counters);
}
