/* How long a path would take with some functions faster. docs/why.md has the assumptions. */
#pragma once
#include "analysis/path/path.h"
#include "analysis/path/savings.h"

/* Replays every thread, so another path may take over. `cuts` is an stb_ds array. */
double predict_wall_ns(const struct path *path, const struct cut *cuts);
