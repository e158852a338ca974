/* The time that a runtime's tasks were parked. It is an estimate, and no part of any thread's. */
#pragma once
#include "analysis/profile/rows.h"

/*
 * Gives an stb_ds array for the caller to free, longest first, of the tasks that the profile's
 * filter selects: a row for each kind of wait and stack.
 */
MUST_CHECK struct error *profile_tasks(const struct profile *profile, struct row **rows);
