/* Releases of dwell differ in what they call functions and waits, and that is no change. */
#pragma once
#include "analysis/compare/comparison.h"

/* Sets may_be_renamed in the changes. They must all be there, however small. */
void mark_renamings(struct comparison *comparison);
