/* The page of `dwell diff -o`. */
#pragma once
#include "render/reports/diff.h"

/* Takes an stb_ds array. It opens the runs' recordings again, through the same filter. */
MUST_CHECK struct error *render_diff_page(FILE *out, const struct diff *diffs,
					  const struct filter *filter);
