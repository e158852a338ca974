/* -e, --counters and --sample-on. */
#pragma once
#include <argp.h>

#include "capture/counters/plan.h"

/* Its input is an empty struct counter_plan. It ends dwell on a wrong name or event list. */
extern const struct argp counter_argp;
/* The same without --sample-on. */
extern const struct argp counter_names_argp;
