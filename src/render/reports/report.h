/* `dwell report` in each format. docs/report.md describes them. */
#pragma once
#include "analysis/profile/counters.h"
#include "analysis/profile/waits.h"
#include "render/table/table.h"

enum report_key {
	REPORT_OVERVIEW, /* in CSV, that of functions */
	REPORT_BY_THREAD,
	REPORT_BY_PROCESS,
	REPORT_BY_FUNCTION,
	REPORT_BY_STACK,
	REPORT_BY_KIND,
	REPORT_BY_OBJECT,
	REPORT_BY_TASK,
	REPORT_KEY_COUNT,
};

/* What tables are made from. */
struct report {
	const struct profile *profile;
	enum table_format format;
	enum report_key key; /* JSON has all tables, whatever this is */
	size_t limit;	     /* of the rows in a table */
	/* Either may be NULL. In text and CSV, one that is not takes the place of the time's
	 * tables. */
	const struct longest *longest;
	const struct attribution *event;
	const struct row *tasks; /* from profile_tasks() */

	struct report_names *names; /* for render_report() to set; see tables.h */
};

/* The word that `--by` takes; NULL for the overview. */
const char *report_key_name(enum report_key key);

void render_report(const struct screen *screen, struct report report);
