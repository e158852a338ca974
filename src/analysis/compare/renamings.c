#include "analysis/compare/renamings.h"

#include <math.h>
#include <string.h>

/* Of the rows of one table and state. */
struct movement {
	double all[2]; /* what they lost, and what they gained */
	double net, net_of_changing_names;
};

static bool recorders_differ(const struct comparison *comparison)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		array_each(run, comparison->runs[side])
			if (strcmp(run->recorder ?: "", comparison->runs[BEFORE]->recorder ?: "") !=
			    0)
				return true;
	return false;
}

static double difference_of(const struct change *change)
{
	return change ? change->sides[AFTER].mean - change->sides[BEFORE].mean : 0;
}

/* A function that both sides have has kept its name. An object may stand for other waits now. */
static bool name_may_change(const struct change *change)
{
	return change->measure == MEASURE_OBJECT || !change->sides[BEFORE].mean ||
	       !change->sides[AFTER].mean;
}

static void add_movement(struct movement *movement, double difference, bool is_of_changing_name)
{
	movement->all[difference > 0] += fabs(difference);
	movement->net_of_changing_names += is_of_changing_name ? difference : 0;
	movement->net += difference;
}

/* A renaming takes from one row what it gives to another, in the same state. */
void mark_renamings(struct comparison *comparison)
{
	if (!recorders_differ(comparison))
		return;
	struct movement movements[MEASURE_OBJECT + 1][STATE_COUNT] = { 0 };
	array_each(change, comparison->changes)
		if (change->measure >= MEASURE_FUNCTION && !change->is_gap)
			add_movement(&movements[change->measure][change->state],
				     difference_of(change), name_may_change(change));
	/* Waits with no object have no row. */
	struct movement *objects = &movements[MEASURE_OBJECT][STATE_BLOCKED];
	double blocked_ns = difference_of(find_total(comparison, MEASURE_STATE, STATE_BLOCKED));
	add_movement(objects, blocked_ns - objects->net, true);

	array_each(change, comparison->changes) {
		const struct movement *movement = &movements[change->measure][change->state];
		double difference = difference_of(change);
		double other_way =
			name_may_change(change)
				? movement->all[difference < 0]
				: copysign(1, -difference) * movement->net_of_changing_names;
		change->may_be_renamed = !change->is_gap && other_way > fabs(difference) / 2;
	}
}
