/* Says of each trial what it means: what a limit costs, and what lifts it. */
#pragma once
#include "base/checkup.h"

/* Runs the trials. */
void checkup_init(struct checkup *checkup);
