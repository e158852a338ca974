/* Causes of time spent waiting for a CPU. Each adds at most one, and says whether it did. */
#pragma once
#include "analysis/compare/comparison.h"

bool blame_scheduling(struct comparison *comparison);
bool blame_other_load(struct comparison *comparison);
bool blame_steal(struct comparison *comparison);
