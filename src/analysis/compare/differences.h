/* Finds the conditions in which the two sides differ. */
#pragma once
#include "analysis/compare/comparison.h"

void list_differences(struct comparison *comparison);
