/* Counts and their metrics for people. */
#pragma once
#include "analysis/profile/profile.h"
#include "render/text/figures.h"
#include "render/text/screen.h"

/*
 * "12,345" or "1.23G"; a time for a clock. "~" leads if it is scaled or estimated, and ">=" if it
 * is short. "?" if it is not known.
 */
struct figure figure_amount(const struct recording *recording, counter_id counter,
			    struct amount amount);

/* The totals as one paragraph. Nothing for a recording without counters. */
void print_counts_briefly(const struct screen *screen, const struct profile *profile);

/*
 * Sentences on what is unavailable, scaled, short, estimated or of one domain. The caller frees
 * them and their stb_ds array.
 */
char **list_counter_notes(const struct counts *counts, struct count_scope scope);
