/* The summary's one line on all the threads that get no rows. */
#pragma once
#include "analysis/profile/ranking.h"
#include "render/screen.h"

/* "250 more threads (pool-*), idle in await_job." Nothing if there are none. */
void print_others(const struct screen *screen, const struct profile *profile,
		  const struct ranking *ranking);
