/* Why the kernel will not count an event. */
#pragma once
#include "capture/counters/plan.h"

/* Turns the errno of perf_event_open() into a short reason for a user. The caller frees it. */
char *explain_refusal(const struct kernel_event *event, int errnum);

/* Whether the kernel drives the CPU's own counters. Most virtual machines hide them. */
bool machine_has_pmu(void);

#define NO_PMU_REASON "this machine has no hardware counters (no PMU)"
