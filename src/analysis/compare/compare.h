/* Lines up the measurements of all runs by name, and judges each change. */
#pragma once
#include "analysis/compare/comparison.h"

/* Fills in the rest of it. */
void compare(struct comparison *comparison);
