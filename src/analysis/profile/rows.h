/* Sums a profile's shares into the rows of a table. */
#pragma once
#include "analysis/profile/profile.h"

/* The part of a row's time that something must have, to be said of the row. */
#define MOST_OF_IT 0.6

/* What tells one row from another. */
enum facet {
	BY_THREAD = 1 << 0,
	BY_THREAD_NAME = 1 << 1,
	BY_KIND = 1 << 2, /* the state, and the kind of a blocked one */
	BY_OBJECT = 1 << 3,
	BY_SITE = 1 << 4, /* the function that names the stack; for a blocked one, the line too */
	BY_PATH = 1 << 5, /* the site's path */
	BY_USER_STACK = 1 << 6,
	BY_WHOLE_STACK = 1 << 7,
	BY_OPERATION = 1 << 8,
	WITH_SHARES = 1 << 9, /* tells none apart: each row lists its shares */
	/*
	 * For people. What is_set_apart() has rows of its own, after the others; and objects that
	 * only happened to end a loop's wait are one.
	 */
	IDLE_LAST = 1 << 10,
};

struct row {
	/* Of one of its shares: meaningful only in what the facets make common to all. */
	struct situation situation;
	enum gap gap;
	call_id call; /* under BY_PATH, BY_USER_STACK or BY_WHOLE_STACK */

	/*
	 * Under BY_SITE or BY_PATH. The frame is at the line with the most time. The callee and
	 * the anchor are there only if they hold for most of it.
	 */
	struct site site;

	struct times times;
	double waits, estimated_waits;
	double idle_ns, one_of_many_ns; /* of its shares with those roles */
	uint8_t directions;		/* enum direction: all that its shares have */
	bool is_idle;			/* under IDLE_LAST */
	uint32_t threads;
	const struct share **shares; /* stb_ds array, under WITH_SHARES */
};

/* Frees an array of rows. Rows WITH_SHARES need it; for others, arrfree() is enough. */
void rows_cleanup(struct row **rows);
#define AUTO_ROWS AUTO(rows_cleanup)

/* An stb_ds array for the caller to free, longest first. */
struct row *sum_rows(const struct profile *profile, const struct thread_profile *threads,
		     size_t thread_count, unsigned facets);
/* The same, of all the profile's threads. */
struct row *profile_rows(const struct profile *profile, unsigned facets);
/* The same, of the shares of one row. */
struct row *split_row(const struct profile *profile, const struct row *row, unsigned facets);
/* Where one share is: a row with its situation, site and user stack, but no time. */
struct row share_row(const struct profile *profile, const struct share *share);
