#include "analysis/compare/comparison.h"

#include <string.h>

const struct change *find_total(const struct comparison *comparison, enum measure measure,
				enum thread_state state)
{
	array_each(change, comparison->changes)
		if (change->measure == measure &&
		    (measure != MEASURE_STATE || change->state == state))
			return change;
	return NULL;
}

double share_of_state(const struct comparison *comparison, const struct change *change,
		      enum side side)
{
	return change->sides[side].mean /
	       find_total(comparison, MEASURE_STATE, change->state)->sides[side].mean;
}

const struct run_condition *find_condition(const struct run *run, const char *key)
{
	array_each(condition, run->conditions)
		if (strcmp(condition->key, key) == 0)
			return condition;
	return NULL;
}

const struct difference *find_difference(const struct comparison *comparison, const char *key)
{
	array_each(difference, comparison->differences)
		if (strcmp(difference->key, key) == 0)
			return difference;
	return NULL;
}

void comparison_deinit(struct comparison *comparison)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		array_each(run, comparison->runs[side])
			run_deinit(run);
		arrfree(comparison->runs[side]);
	}
	array_each(cause, comparison->causes) {
		free(cause->explanation);
		free(cause->confirmation);
	}
	arrfree(comparison->changes);
	arrfree(comparison->differences);
	arrfree(comparison->causes);
}
