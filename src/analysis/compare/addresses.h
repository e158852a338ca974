/* Which address of one run is which of another, though hosts and ports may differ. */
#pragma once
#include "analysis/compare/comparison.h"

/*
 * Renames the runs' measurements of an address to the most exact form of it that each run has just
 * once. Percentiles do not add up, so no two of a run's addresses ever get one name.
 */
void match_addresses(struct comparison *comparison);
