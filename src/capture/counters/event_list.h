/* PerfSuite's event lists: <ps_hwpc_eventlist>, with a <ps_hwpc_event> for each event. */
#pragma once
#include "base/error.h"
#include "capture/counters/plan.h"

/* An error names the file and the line. No other file is opened, whatever the list refers to. */
MUST_CHECK struct error *plan_add_event_list(struct counter_plan *plan, const char *path);
