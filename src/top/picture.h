/* One reading of a recording: all that is on the screen until the next. */
#pragma once
#include "analysis/profile/profile.h"

/* Where a thread was when the recording last heard of it. */
struct presence {
	bool is_known;
	enum thread_state state; /* may be STATE_GONE */
	enum wait_kind kind;	 /* if its open wait has been seen */
};

struct picture {
	struct recording *recording;
	struct filter filter; /* a copy, with intervals of its own */
	struct profile *profile;
	struct presence *presences; /* by thread_id */
	bool has_survivors;
};

/* Takes over the recording, even on failure, and borrows the filter. */
MUST_CHECK struct error *picture_create(struct recording *recording, const struct filter *filter,
					struct picture **result);
/* Accepts NULL. */
void picture_destroy(struct picture *picture);
