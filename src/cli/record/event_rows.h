/* What `dwell events` shows. */
#pragma once
#include "capture/counters/catalog.h"
#include "render/text/screen.h"

struct event_row {
	const struct catalog_entry *entry; /* or NULL, for a name that the catalog does not list */
	const struct counter_plan *plan;   /* after try_plan() */
	const struct planned_counter *counter;
};

/* Both take an stb_ds array. The text sums up those that are unavailable, unless `each` is set. */
void print_events_text(const struct screen *screen, const struct event_row *rows, bool each);
void print_events_json(FILE *out, const struct event_row *rows);
