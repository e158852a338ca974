/* Finds the recordings that `dwell diff` was pointed at, and measures them. */
#pragma once
#include "render/reports/diff.h"

/*
 * Each path is a recording, a folder of them, or a sweep. Two sweeps give one diff for each cell
 * that both have. The result is an stb_ds array whose comparisons have only their runs. It is the
 * caller's to free, even after a failure.
 */
MUST_CHECK struct error *load_diffs(char *const paths[SIDE_COUNT], const struct filter *filter,
				    struct diff **result);
void diffs_cleanup(struct diff **diffs);
