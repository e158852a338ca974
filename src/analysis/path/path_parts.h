/* What the threads on a critical path were doing there. */
#pragma once
#include "analysis/path/path.h"
#include "analysis/profile/profile.h"
#include "query/intervals.h"

struct part {
	/* A key: no padding. */
	struct doing {
		thread_id thread;
		stack_id stack; /* the user's */
		string_id object;
		struct waker waker; /* of a blocked wait */
		uint8_t state, kind;
		uint8_t gap;	     /* enum gap */
		uint8_t is_untraced; /* so the waker is only the direct one */
	} key;
	double ns, estimated_ns;
	uint32_t members;      /* that were ranked as this one */
	double passed_over_ns; /* what the filter did not take; no part of ns */
};

struct interval step_interval(const struct path *path, const struct step *step);
/* Of what a portion_visitor is given. */
struct situation portion_situation(const struct query *query, const struct interval *interval,
				   const struct slice *slice);
struct doing portion_doing(const struct query *query, const struct interval *interval,
			   const struct slice *slice);

/*
 * An stb_ds array for the caller to free, in no order. With what was passed over, it adds up to the
 * path. The index's query has the filter, which names no threads. One for kinds or objects also
 * takes all that wakers did during such waits.
 */
struct part *find_parts(const struct path *path, struct slice_index *index);

enum part_grouping {
	PARTS_BY_STACK, /* and thread */
	PARTS_BY_SITE,	/* and thread name */
	PARTS_BY_STATE, /* and thread name, and nothing else */
};

/* The key, with what the grouping goes by in place of the ids. */
struct doing doing_group(const struct profile *profile, struct doing key,
			 enum part_grouping grouping);

/*
 * Sums those that took any time into a new array, longest first. Each keeps the key of its longest
 * member.
 */
struct part *rank_parts(const struct profile *profile, const struct part *parts,
			enum part_grouping grouping);
