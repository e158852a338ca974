/* Folded stacks, which flame graph tools read: "THREAD;root;...;leaf MICROSECONDS". */
#pragma once
#include <stdio.h>

#include "analysis/profile/counters.h"

void render_folded(FILE *out, const struct profile *profile);
/* With events in place of microseconds. */
void render_event_folded(FILE *out, const struct attribution *attribution);
