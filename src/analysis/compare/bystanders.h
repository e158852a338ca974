/* Finds the waits that last as long as the run does, whatever makes it long. */
#pragma once
#include "analysis/profile/profile.h"

/*
 * For each of the profile's shares, whether it is such a wait: its thread lives through the run,
 * does next to nothing but wait in that function, and holds nothing up by it. The caller frees the
 * array.
 */
MUST_CHECK struct error *find_bystanders(const struct profile *profile, bool **result);
