/* Where a sampled event happens, for people. */
#pragma once
#include "analysis/profile/profile.h"
#include "render/text/screen.h"

/* The program's own functions, at most `limit`. Nothing if no event has stacks to show. */
void print_event_sites(const struct screen *screen, const struct profile *profile, size_t limit);
