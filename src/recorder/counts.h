/* Turns the kernel's events into the counters that the user asked for, and writes those. */
#pragma once
#include "capture/counters/plan.h"
#include "recorder/journal.h"

/* Says what each counter is, or why it is unavailable. Each chunk needs that. */
void write_counters(struct journal *journal, const struct counter_plan *plan);
void write_counts(struct journal *journal, const struct counter_plan *plan, thread_id thread,
		  const struct observed_counts *observed);
