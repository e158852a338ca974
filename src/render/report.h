/* The three forms of `dwell report`. docs/report.md describes them. */
#pragma once
#include "analysis/profile/counters.h"
#include "analysis/profile/waits.h"
#include "render/screen.h"

enum report_key {
	REPORT_OVERVIEW,
	REPORT_BY_THREAD,
	REPORT_BY_PROCESS,
	REPORT_BY_FUNCTION,
	REPORT_BY_STACK,
	REPORT_BY_KIND,
	REPORT_BY_OBJECT,
	REPORT_KEY_COUNT,
};

/* `limit` is the most rows that a table may have. */
void render_text(const struct screen *screen, const struct profile *profile, enum report_key key,
		 size_t limit);
/* `longest` may be NULL. */
void render_json(FILE *out, const struct profile *profile, const struct longest *longest,
		 size_t limit);
/* One table. The overview is that of functions. */
void render_csv(FILE *out, const struct profile *profile, enum report_key key, size_t limit);

/* Where an event happens. The key is the overview, by function or by stack. */
void render_event_text(const struct screen *screen, const struct profile *profile,
		       const struct attribution *attribution, enum report_key key, size_t limit);
void render_event_csv(FILE *out, const struct attribution *attribution, enum report_key key,
		      size_t limit);

void render_longest_text(const struct screen *screen, const struct profile *profile,
			 const struct longest *longest);
void render_longest_csv(FILE *out, const struct profile *profile, const struct longest *longest);
