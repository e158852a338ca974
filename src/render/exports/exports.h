/* The formats of other tools. docs/export.md describes them. */
#pragma once
#include <stdio.h>

#include "analysis/profile/counters.h"

MUST_CHECK struct error *render_svg(FILE *out, const struct profile *profile);
MUST_CHECK struct error *render_pprof(FILE *out, const struct profile *profile);
MUST_CHECK struct error *render_speedscope(FILE *out, const struct profile *profile);
MUST_CHECK struct error *render_firefox(FILE *out, const struct profile *profile);
MUST_CHECK struct error *render_perfetto(FILE *out, const struct profile *profile);
MUST_CHECK struct error *render_sqlite(FILE *out, const struct profile *profile);

/* The same stacks, weighed by an event. */
void render_event_svg(FILE *out, const struct attribution *attribution);
void render_event_pprof(FILE *out, const struct attribution *attribution);

/* Refuses a selection without a thread, which its reader cannot open. */
MUST_CHECK struct error *check_firefox(const struct profile *profile);
/* Refuses a recording that has nothing to put in a kernel trace. */
MUST_CHECK struct error *check_ctf(const struct profile *profile);
/* Borrows the descriptor of an empty folder. */
MUST_CHECK struct error *render_ctf(int folder, const struct profile *profile);
