/* Time by function. The results are stb_ds arrays for the caller to free, longest first. */
#pragma once
#include "analysis/profile/profile.h"

struct function_row {
	function_id function;
	frame_id frame;	    /* one of its frames, or 0 */
	struct times times; /* while it was on the stack, however many times over */
	double self_ns;
};

/* The flat profile. */
struct function_row *profile_functions(const struct profile *profile);

/*
 * Who made the outermost call to the functions that the filter names, and what the innermost one
 * called. Each list adds up to the profile's time; function 0 is the root, or their self time.
 */
struct function_row *profile_callers(const struct profile *profile);
struct function_row *profile_callees(const struct profile *profile);

/*
 * Thins out a flat profile for people. Runtime and kernel functions that only pass time on go; of
 * the others, the `limit` that rank best by total or by self time stay. Returns how many others
 * there were.
 */
size_t keep_telling_functions(const struct profile *profile, struct function_row *rows,
			      size_t limit);
