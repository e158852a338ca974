/* Chooses the threads that answer "where did the time go?". */
#pragma once
#include "analysis/profile/rows.h"

/*
 * The target's main thread, or the threads whose names differ at most in their numbers. Those that
 * are idle are a group apart.
 */
struct thread_group {
	char *name; /* with * for a number that varies */
	bool is_main, is_idle;
	struct thread_profile *threads; /* stb_ds array */
	struct times times;
	double idle_ns, busy_ns; /* the sums of its threads' */
};

struct ranking {
	/* An stb_ds array. The first `telling` groups deserve rows; the rest are busiest first. */
	struct thread_group *groups;
	size_t telling;
};

void ranking_init(struct ranking *ranking, const struct profile *profile);
void ranking_deinit(struct ranking *ranking);

/*
 * The thread that a critical path starts from, of those that the filter takes, whatever it says of
 * their states: the main thread of a command that exited; else a main thread that is not idle, a
 * target's first; else any. The busiest if there are several, and 0 if there is none.
 */
thread_id choose_subject(const struct profile *profile, const struct filter *filter);

/*
 * Deals the profile's shares to two empty rows, for split_row(). `idle` gets the idle waits, unless
 * the filter asks for certain states, waits or functions. The caller frees both rows' shares.
 */
void set_idle_apart(const struct profile *profile, struct row *busy, struct row *idle);
