/* Ties changes to the conditions that differ. docs/conditions.md states the rules. */
#pragma once
#include "analysis/compare/comparison.h"

void list_causes(struct comparison *comparison);
