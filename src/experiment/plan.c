#include "experiment/plan.h"

#include <string.h>

#include "base/containers.h"

void plan_deinit(struct plan *plan)
{
	array_each(cell, plan->cells) {
		array_each(word, cell->record_words)
			free(*word);
		arrfree(cell->record_words);
		for (int hook = 0; hook < HOOK_COUNT; hook++)
			free(cell->hooks[hook]);
		free(cell->name);
		free(cell->input);
	}
	arrfree(plan->cells);
	parameters_cleanup(&plan->parameters);
}

char *plan_path(const struct plan *plan, const char *cell, const char *file)
{
	return xasprintf("%s%s%s%s%s", plan->folder, *cell ? "/" : "", cell, *file ? "/" : "",
			 file);
}

bool cells_share_setup(const struct cell *one, const struct cell *other)
{
	return strcmp(one->hooks[HOOK_SETUP] ?: "", other->hooks[HOOK_SETUP] ?: "") == 0 &&
	       strcmp(one->hooks[HOOK_CLEANUP] ?: "", other->hooks[HOOK_CLEANUP] ?: "") == 0;
}

/* Returns an stb_ds array, which is empty once every cell has had its runs. */
static size_t *shuffle_round(const struct plan *plan, unsigned round, struct random_data *random)
{
	size_t *order = NULL;
	array_each(cell, plan->cells) {
		if (round >= cell->runs)
			continue;
		int32_t draw;
		random_r(random, &draw);
		arrput(order, 0);
		size_t place = draw % arrlenu(order);
		arrlast(order) = order[place];
		order[place] = cell - plan->cells;
	}
	return order;
}

size_t *plan_schedule(const struct plan *plan)
{
	struct random_data random = { 0 };
	int32_t state[32];
	initstate_r(plan->seed + 1, (char *)state, sizeof state, &random); /* it takes 0 for 1 */
	size_t *schedule = NULL;
	for (unsigned round = 0;; round++) {
		AUTO_ARRAY size_t *left = shuffle_round(plan, round, &random);
		if (!left)
			return schedule;
		for (size_t count = arrlenu(left), kept; count; count = kept) {
			const struct cell *first = &plan->cells[left[0]];
			kept = 0;
			for (size_t i = 0; i < count; i++) {
				if (cells_share_setup(first, &plan->cells[left[i]]))
					arrput(schedule, left[i]);
				else
					left[kept++] = left[i];
			}
		}
	}
}
