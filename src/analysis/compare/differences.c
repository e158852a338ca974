#include "analysis/compare/differences.h"

#include <math.h>
#include <string.h>

/* Of a word as shell_join() writes it. */
static size_t word_length(const char *line)
{
	size_t length = 0;
	for (bool is_quoted = false; line[length] && (is_quoted || line[length] != ' '); length++) {
		if (line[length] == '\'')
			is_quoted = !is_quoted;
		else if (line[length] == '\\' && !is_quoted && line[length + 1])
			length++;
	}
	return length;
}

/* Whether `word` is hidden from some point on, and `other` agrees with it up to there. */
static bool may_stand_for(const char *word, size_t length, const char *other)
{
	const char *hidden = memmem(word, length, REDACTED, strlen(REDACTED));
	word += *word == '\'';
	return hidden && strncmp(word, other + (*other == '\''), hidden - word) == 0;
}

/* One run may hide a word that another stores, as when the first has made the file that it names.
 */
static bool commands_may_match(const char *a, const char *b)
{
	while (*a && *b) {
		size_t a_length = word_length(a), b_length = word_length(b);
		if ((a_length != b_length || memcmp(a, b, a_length) != 0) &&
		    !may_stand_for(a, a_length, b) && !may_stand_for(b, b_length, a))
			return false;
		a += a_length + !!a[a_length];
		b += b_length + !!b[b_length];
	}
	return *a == *b;
}

/* NULL stands for a run without it. */
static bool is_same(const struct run_condition *a, const struct run_condition *b)
{
	if (!a || !b)
		return a == b;
	return strcmp(a->key, "command") == 0 ? commands_may_match(a->value, b->value)
					      : strcmp(a->value, b->value) == 0;
}

static int compare_amounts(const void *left, const void *right)
{
	const struct run_condition *const *a = left, *const *b = right;
	return COMPARE((*a)->amount, (*b)->amount);
}

/* Of the runs that could tell, as an stb_ds array. One from before conditions were kept cannot. */
static const struct run_condition **list_values(const struct run *runs,
						const struct run_condition *model)
{
	/* A library's build is known only to runs whose stacks passed through it. */
	bool may_go_unseen = model->flags & CONDITION_MEASURED ||
			     strncmp(model->key, "build.", strlen("build.")) == 0;
	const struct run_condition **values = NULL;
	array_each(run, runs) {
		const struct run_condition *value = find_condition(run, model->key);
		bool is_absent = !value && run->conditions && !may_go_unseen;
		if (is_absent || (value && value->value))
			arrput(values, value);
	}
	return values;
}

static size_t count_same(const struct run_condition **values, const struct run_condition *model)
{
	size_t count = 0;
	array_each(value, values)
		count += is_same(*value, model);
	return count;
}

/* Each side's commonest value is rare on the other. What varies within both is no difference. */
static bool differs_in_value(const struct run_condition **values[SIDE_COUNT],
			     struct difference *difference)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		array_each(value, values[side]) {
			size_t count = count_same(values[side], *value);
			if (count > difference->runs[side]) {
				difference->runs[side] = count;
				difference->sides[side] = *value;
			}
		}
	}
	for (int side = 0; side < SIDE_COUNT; side++)
		if (2 * difference->runs[side] > arrlenu(values[side]) &&
		    2 * count_same(values[!side], difference->sides[side]) < arrlenu(values[!side]))
			return true;
	return false;
}

static bool differs_in_amount(const struct run_condition **values[SIDE_COUNT], double level,
			      struct difference *difference)
{
	struct spread spreads[SIDE_COUNT];
	for (int side = 0; side < SIDE_COUNT; side++) {
		AUTO_ARRAY double *amounts = NULL;
		array_sort(values[side], compare_amounts);
		array_each(value, values[side])
			arrput(amounts, (*value)->amount);
		spreads[side] = spread_of(amounts, arrlenu(amounts));
		difference->runs[side] = arrlenu(amounts);
		difference->sides[side] = values[side][arrlenu(amounts) / 2];
	}
	double step = difference->sides[BEFORE]->step;
	struct test test = welch(spreads[BEFORE], spreads[AFTER], 0.001);
	/* Few runs give the test little power, so sides that lie far apart differ without it. */
	double apart = fmax(values[AFTER][0]->amount - arrlast(values[BEFORE])->amount,
			    values[BEFORE][0]->amount - arrlast(values[AFTER])->amount);
	return test.difference != 0 && fabs(test.difference) >= step &&
	       (test.p <= level || apart >= step);
}

static void consider(struct comparison *comparison, const struct run_condition *model, double level)
{
	AUTO_ARRAY const struct run_condition **before =
		list_values(comparison->runs[BEFORE], model);
	AUTO_ARRAY const struct run_condition **after = list_values(comparison->runs[AFTER], model);
	const struct run_condition **values[SIDE_COUNT] = { before, after };
	struct difference difference = { .key = model->key };
	if (!before || !after || (model->flags & CONDITION_IDENTITY))
		return;
	if (model->flags & CONDITION_MEASURED ? differs_in_amount(values, level, &difference)
					      : differs_in_value(values, &difference))
		arrput(comparison->differences, difference);
}

static bool hides_command(const struct run *run)
{
	const struct run_condition *command = find_condition(run, "command");
	return command && command->value &&
	       (strstr(command->value, REDACTED) || find_condition(run, "arguments"));
}

void list_differences(struct comparison *comparison)
{
	struct {
		char *key;
		const struct run_condition *value;
	} *models = NULL;
	size_t measured = 0;
	for (int side = 0; side < SIDE_COUNT; side++)
		array_each(run, comparison->runs[side])
			array_each(condition, run->conditions) {
				if (shgeti(models, condition->key) >= 0)
					continue;
				shput(models, condition->key, condition);
				measured += !!(condition->flags & CONDITION_MEASURED);
			}
	for (ptrdiff_t i = 0; i < shlen(models); i++)
		consider(comparison, models[i].value, comparison->level / MAX(measured, 1));
	shfree(models);
	if (find_difference(comparison, "command"))
		return;
	for (int side = 0; side < SIDE_COUNT; side++)
		array_each(run, comparison->runs[side])
			comparison->hides_command |= hides_command(run);
}
