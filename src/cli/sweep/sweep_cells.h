/* From the command line of `dwell sweep` to the cells of its plan. */
#pragma once
#include "cli/sweep/sweep_options.h"

/* Checks every cell, and exits on wrong usage. */
void fill_cells(struct sweep_options *options);
