/* The histograms of requests and calls, on their way into the rows of the table `requests`. */
#pragma once
#include "analysis/profile/profile.h"

struct bars {
	const struct dictionary *dictionary;
	struct request_count *counts; /* stb_ds array, by their ends */
	size_t taken;
};

/*
 * A recorded bar is never split: it belongs to the window that its end is in, so each is pushed
 * once and whole. Deinit even after a failure.
 */
MUST_CHECK struct error *bars_init(struct bars *bars, const struct profile *profile);
void bars_deinit(struct bars *bars);

/* Adds up those that end by then and are not yet taken, and appends the columns `bars`. */
void bars_take(struct bars *bars, uint64_t until_ns, uint8_t **row);
