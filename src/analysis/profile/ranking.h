/* Chooses the threads that answer "where did the time go?". */
#pragma once
#include "analysis/profile/rows.h"

/*
 * The target's main thread, or the threads whose names differ at most in their numbers. Those that
 * are idle beside their namesakes are a group apart.
 */
struct thread_group {
	char *name; /* with * for a number that varies */
	bool is_main, is_idle_part;
	struct thread_profile *threads; /* stb_ds array */
	struct times times;
	double busy_ns;	 /* wanting a CPU, or held up by a disk or a lock */
	double child_ns; /* waiting for a process or thread to end */
};

struct ranking {
	/* An stb_ds array. The first `telling` groups deserve rows; the rest are busiest first. */
	struct thread_group *groups;
	size_t telling;
};

void ranking_init(struct ranking *ranking, const struct profile *profile);
void ranking_deinit(struct ranking *ranking);

/*
 * Deals the profile's shares to two empty rows, for split_row(). `idle` gets the waits of the
 * threads that deserve no rows, other than for a CPU, a disk or a lock; and nothing if the filter
 * asks for certain states, waits or functions. The caller frees both rows' shares.
 */
void set_idle_apart(const struct profile *profile, struct row *telling, struct row *idle);
