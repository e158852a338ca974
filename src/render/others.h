/* The summary's one line on all the threads that get no rows. */
#pragma once
#include "analysis/digest.h"
#include "render/text/screen.h"

/* "250 more threads (pool-*), idle in await_job." Nothing if there are none. */
void print_others(const struct screen *screen, const struct profile *profile,
		  const struct digest *digest);
