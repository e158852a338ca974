/* Ties changes to what differs. The more specific rules come first, and silence the vaguer. */
#include <string.h>

#include "analysis/diff/evidence.h"

/* A library's build is known only to runs whose stacks passed through it. */
static void drop_unseen_builds(struct comparison *comparison)
{
	for (ptrdiff_t i = arrlen(comparison->differences); i--;) {
		const struct difference *difference = &comparison->differences[i];
		if (strncmp(difference->key, "build.", strlen("build.")) == 0 &&
		    !(difference->sides[BEFORE] && difference->sides[AFTER]))
			arrdel(comparison->differences, i);
	}
}

void list_causes(struct comparison *comparison)
{
	drop_unseen_builds(comparison);
	bool spins = blame_input(comparison);
	bool is_held_back = blame_scheduling(comparison);
	blame_recorder(comparison);
	if (spins)
		return;
	if (comparison->causes || !blame_sole_difference(comparison))
		blame_switches(comparison);
	if (!is_held_back && !blame_other_load(comparison) && !comparison->causes)
		blame_steal(comparison);
}
