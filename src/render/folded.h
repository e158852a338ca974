/* Folded stacks, which flame graph tools read: "THREAD;root;...;leaf MICROSECONDS". */
#pragma once
#include <stdio.h>

#include "analysis/profile.h"

void render_folded(FILE *out, const struct profile *profile);
