/* The longest single waits. */
#pragma once
#include "analysis/profile.h"

struct long_wait {
	struct sample sample;
	const struct share *share; /* that it is counted in */
};

struct longest {
	struct long_wait *waits; /* stb_ds array, longest first */
	size_t idle_waits;	 /* left out: an idle thread's, for nearly all of the recording */
};

/* At most `count` of the blocked and runnable waits that the profile's filter selects. */
MUST_CHECK struct error *longest_init(struct longest *longest, const struct profile *profile,
				      size_t count);
/* Also after a failure. */
void longest_deinit(struct longest *longest);
