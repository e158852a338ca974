/* The boxes of a flame graph: everything, then the threads by name, then their calls. */
#pragma once
#include "render/exports/labels.h"

struct flame {
	char *name; /* printable */
	function_id function;
	uint32_t id, caller, depth;
	double start, total; /* in the profile's unit, from the left edge */
	double parts[ACTIVITY_COUNT], estimated_parts[ACTIVITY_COUNT];
};

/*
 * An stb_ds array, with the root first and callers before their callees. It leaves out boxes with
 * less than the `least` share of the whole.
 */
struct flame *lay_out_flames(const struct profile *profile, double least);
void flames_cleanup(struct flame **flames);
