/* Ties changes to what differs. The more specific rules come first, and silence the vaguer. */
#include "analysis/compare/evidence.h"

void list_causes(struct comparison *comparison)
{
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
