#include <math.h>
#include <string.h>

#include "render/reports/diff.h"
#include "render/table/json.h"

static const char *const verdicts[] = {
	[VERDICT_SMALL] = "small",
	[VERDICT_NOISE] = "noise",
	[VERDICT_UNAVAILABLE] = "unavailable",
	[VERDICT_RENAMED] = "renamed",
	[VERDICT_CONSEQUENCE] = "consequence",
	[VERDICT_DOUBTFUL] = "doubtful",
	[VERDICT_UNTESTED] = "untested",
	[VERDICT_SIGNIFICANT] = "significant",
};

static json_t *text_or_null(const char *text)
{
	return text && *text ? json_text(text) : json_null();
}

static json_t *number_or_null(double number)
{
	return isfinite(number) ? json_real(number) : json_null();
}

static void set_figure(json_t *object, const struct change *change, const char *name, double value)
{
	bool is_time = measure_is_time(change->measure);
	AUTO_FREE char *key = xasprintf("%s%s", name, is_time ? "_s" : "");
	json_object_set_new(object, key, number_or_null(is_time ? value / 1e9 : value));
}

static json_t *identify(const struct change *change)
{
	const char *state = thread_state_name(change->state);
	switch (change->measure) {
	case MEASURE_ELAPSED:
		return json_pack("{ss}", "name", "elapsed");
	case MEASURE_STATE:
		return json_pack("{ss}", "name", state);
	case MEASURE_SWITCHES:
		return json_pack("{ss}", "name", "switches");
	case MEASURE_PREEMPTIONS:
		return json_pack("{ss}", "name", "preemptions");
	case MEASURE_COUNTER:
		return json_pack("{so}", "name", json_text(change->name));
	case MEASURE_ANSWERED ... MEASURE_P99:
		return json_pack("{so,ss}", "address", json_text(change->name), "name",
				 figure_name(change->measure));
	case MEASURE_OBJECT:
		return json_pack("{so,ss}", "object", json_text(change->name), "kind",
				 wait_kind_name(change->kind));
	default:
		return json_pack("{so,ss*,so,so}", "function", json_text(change->name), "state",
				 change->measure == MEASURE_FUNCTION ? state : NULL, "callee",
				 text_or_null(change->callee), "location",
				 text_or_null(change->location));
	}
}

static json_t *json_change(const struct comparison *comparison, const struct change *change)
{
	json_t *object = identify(change);
	set_figure(object, change, "before", change->sides[BEFORE].mean);
	set_figure(object, change, "after", change->sides[AFTER].mean);
	set_figure(object, change, "low", change->test.low);
	set_figure(object, change, "high", change->test.high);
	json_object_set_new(object, "p", number_or_null(change->test.p));
	json_object_set_new(object, "significant",
			    isnan(change->test.p)
				    ? json_null()
				    : json_boolean(change->verdict == VERDICT_SIGNIFICANT));
	json_object_set_new(object, "verdict", json_string(verdicts[change->verdict]));
	for (int side = 0; change->measure == MEASURE_FUNCTION && side < SIDE_COUNT; side++)
		json_object_set_new(object, side == BEFORE ? "before_share" : "after_share",
				    number_or_null(share_of_state(comparison, change, side)));
	return object;
}

static json_t *json_changes(const struct comparison *comparison, enum measure first,
			    enum measure last)
{
	json_t *table = json_array();
	array_each(change, comparison->changes)
		if (change->measure >= first && change->measure <= last)
			json_array_append_new(table, json_change(comparison, change));
	return table;
}

/* Null if no run looked for any. */
static json_t *json_addresses(const struct comparison *comparison, bool is_call)
{
	bool is_known = false;
	for (int side = 0; side < SIDE_COUNT; side++)
		array_each(run, comparison->runs[side])
			is_known |= run_has(run, HAS_REQUESTS);
	json_t *table = is_known ? json_array() : json_null();
	array_each(change, comparison->changes)
		if (measure_is_of_address(change->measure) && change->is_call == is_call)
			json_array_append_new(table, json_change(comparison, change));
	return table;
}

static json_t *value_of(const struct run_condition *condition)
{
	return condition ? json_text(condition->value) : json_null();
}

static json_t *json_differences(const struct comparison *comparison)
{
	json_t *table = json_array();
	array_each(difference, comparison->differences)
		json_array_append_new(table,
				      json_pack("{so,so,so}", "key", json_text(difference->key),
						"before", value_of(difference->sides[BEFORE]),
						"after", value_of(difference->sides[AFTER])));
	return table;
}

static json_t *json_causes(const struct comparison *comparison)
{
	json_t *table = json_array();
	array_each(cause, comparison->causes)
		json_array_append_new(
			table,
			json_pack("{so,so,so,so}", "key",
				  text_or_null(cause->difference ? cause->difference->key : NULL),
				  "change", json_change(comparison, cause->change), "explanation",
				  json_text(cause->explanation), "confirm",
				  text_or_null(cause->confirmation)));
	return table;
}

static json_t *json_side(const struct diff *diff, enum side side)
{
	json_t *runs = json_array();
	array_each(run, diff->comparison.runs[side])
		json_array_append_new(runs, json_pack("{so,sf}", "path", json_text(run->path),
						      "elapsed_s", run->elapsed_ns / 1e9));
	return json_pack("{so,so}", "name", json_text(diff->names[side]), "runs", runs);
}

json_t *json_diff(const struct diff *diff)
{
	const struct comparison *comparison = &diff->comparison;
	json_t *object =
		json_pack("{si,so,so,so,sb,sf,sI}", "schema", 1, "cell", text_or_null(diff->cell),
			  "before", json_side(diff, BEFORE), "after", json_side(diff, AFTER),
			  "noise_known", knows_noise(comparison), "level", comparison->level,
			  "tests", (json_int_t)comparison->tests);
	json_object_set_new(object, "totals",
			    json_changes(comparison, MEASURE_ELAPSED, MEASURE_PREEMPTIONS));
	json_object_set_new(object, "counters",
			    json_changes(comparison, MEASURE_COUNTER, MEASURE_COUNTER));
	json_object_set_new(object, "requests", json_addresses(comparison, false));
	json_object_set_new(object, "calls", json_addresses(comparison, true));
	json_object_set_new(object, "changes",
			    json_changes(comparison, MEASURE_FUNCTION, MEASURE_FUNCTION));
	json_object_set_new(
		object, "switches",
		json_changes(comparison, MEASURE_FUNCTION_SWITCHES, MEASURE_FUNCTION_SWITCHES));
	json_object_set_new(object, "objects",
			    json_changes(comparison, MEASURE_OBJECT, MEASURE_OBJECT));
	json_object_set_new(object, "environment", json_differences(comparison));
	json_object_set_new(object, "command_hidden", json_boolean(comparison->hides_command));
	json_object_set_new(object, "causes", json_causes(comparison));
	return object;
}

/* Each cell's rows stand at the top too, under its name, for a script that knows of no cells. */
static json_t *json_sweeps(const struct diff *diffs)
{
	json_t *object =
		json_pack("{si,s[],s[],s[]}", "schema", 1, "changes", "environment", "cells");
	array_each(diff, diffs) {
		json_t *cell = json_diff(diff), *row;
		for (const char *const *key =
			     (const char *const[]){ "changes", "environment", NULL };
		     *key; key++) {
			size_t index;
			json_array_foreach(json_object_get(cell, *key), index, row)
			{
				json_object_set(row, "cell", json_object_get(cell, "cell"));
				json_array_append(json_object_get(object, *key), row);
			}
		}
		json_array_append_new(json_object_get(object, "cells"), cell);
	}
	return object;
}

void render_diff_json(FILE *out, const struct diff *diffs)
{
	json_auto_t *object = diffs->cell ? json_sweeps(diffs) : json_diff(diffs);
	json_print(out, object);
}
