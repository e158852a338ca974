/* How long the single waits of a row were. */
#pragma once
#include "analysis/rows.h"

struct length {
	double ns; /* 0 if unavailable */
	bool is_estimated;
	bool is_lower_bound; /* the wait reached past an end of the recording */
};

struct lengths {
	struct length median, p99, longest;
	double partial_waits; /* how many reached past an end of the recording */
};

/* Whether the engine measured single waits. One that polls knows them only roughly. */
bool lengths_are_measured(const struct profile *profile);

/*
 * The row needs its shares. A drawn wait counts as all that it stands for, and one that a range
 * cuts has its whole length. A percentile is the nearest rank, to 3%, and only if lengths are
 * measured.
 */
struct lengths row_lengths(const struct profile *profile, const struct row *row);
