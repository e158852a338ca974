#include "experiment/results.h"

#include <math.h>

#include "analysis/compare/run.h"
#include "analysis/compare/statistics.h"
#include "base/containers.h"
#include "render/table/json.h"

static const struct figure_key {
	const char *key;
	enum measure measure;
	enum thread_state state;
} figure_keys[] = {
	{ "elapsed_s", MEASURE_ELAPSED, 0 },
	{ "running_s", MEASURE_STATE, STATE_RUNNING },
	{ "runnable_s", MEASURE_STATE, STATE_RUNNABLE },
	{ "blocked_s", MEASURE_STATE, STATE_BLOCKED },
	{ "switches", MEASURE_SWITCHES, 0 },
	{ "requests", MEASURE_ANSWERED, 0 },
	{ "request_median_s", MEASURE_MEDIAN, 0 },
	{ "request_p99_s", MEASURE_P99, 0 },
};

static json_t *json_cell(const struct plan *plan, size_t index)
{
	const struct cell *cell = &plan->cells[index];
	json_t *values = json_object();
	for (size_t i = 0; i < arrlenu(plan->parameters); i++)
		json_object_set_new(
			values, plan->parameters[i].name,
			json_text(setting_value((struct setting){ plan->parameters, index }, i)));
	return json_pack("{ss so sI s[]}", "name", cell->name, "parameters", values, "planned_runs",
			 (json_int_t)cell->runs, "runs");
}

json_t *results_create(const struct plan *plan, char *const *stored_command)
{
	json_t *command = json_array(), *parameters = json_array(), *cells = json_array();
	array_each(word, stored_command)
		json_array_append_new(command, json_text(*word));
	array_each(parameter, plan->parameters) {
		json_t *values = json_array();
		array_each(value, parameter->values)
			json_array_append_new(values, json_text(*value));
		json_array_append_new(parameters, json_pack("{ss so}", "name", parameter->name,
							    "values", values));
	}
	for (size_t i = 0; i < arrlenu(plan->cells); i++)
		json_array_append_new(cells, json_cell(plan, i));
	return json_pack("{si so sI sb so so}", "schema", 1, "command", command, "seed",
			 (json_int_t)plan->seed, "interrupted", true, "parameters", parameters,
			 "cells", cells);
}

json_t *results_create_run(unsigned number, size_t order)
{
	json_t *run = json_pack("{sI sI sn sn sn s[]}", "number", (json_int_t)number, "order",
				(json_int_t)order, "path", "log", "failed", "warnings");
	for (size_t i = 0; i < COUNT_OF(figure_keys); i++)
		json_object_set_new(run, figure_keys[i].key, json_null());
	json_object_set_new(run, "request_address", json_null());
	json_object_set_new(run, "counters", json_object());
	return run;
}

void results_add_run(json_t *results, size_t cell, json_t *run)
{
	const json_t *cells = json_object_get(results, "cells");
	json_array_append(json_object_get(json_array_get(cells, cell), "runs"), run);
}

static json_t *json_measurement(const struct measurement *measurement)
{
	if (isnan(measurement->value))
		return json_null();
	return measure_is_time(measurement->measure) ? json_seconds(measurement->value)
						     : json_count(measurement->value);
}

/* The one whose requests took the most time; NULL if it served none. */
static const char *find_main_address(const struct run *measured)
{
	array_each(measurement, measured->measurements)
		if (measure_is_of_address(measurement->measure) && !measurement->is_call)
			return measurement->name;
	return NULL;
}

struct error *results_measure_run(json_t *run, struct recording *recording)
{
	struct filter everything = { 0 };
	AUTO(profile_cleanup) struct profile *profile = NULL;
	TRY(profile_create(recording, &everything, &profile));
	AUTO(run_deinit) struct run measured;
	TRY(run_init(&measured, "", profile));
	const char *address = find_main_address(&measured);
	if (address)
		json_object_set_new(run, "request_address", json_text(address));
	else if (run_has(&measured, HAS_REQUESTS))
		json_object_set_new(run, "requests", json_count(0));
	array_each(measurement, measured.measurements) {
		if (measure_is_of_address(measurement->measure) &&
		    (measurement->is_call || measurement->name != address))
			continue;
		if (measurement->measure == MEASURE_COUNTER)
			json_object_set_new(json_object_get(run, "counters"), measurement->name,
					    json_measurement(measurement));
		for (size_t i = 0; i < COUNT_OF(figure_keys); i++)
			if (figure_keys[i].measure == measurement->measure &&
			    figure_keys[i].state == measurement->state)
				json_object_set_new(run, figure_keys[i].key,
						    json_measurement(measurement));
	}
	return NULL;
}

static int compare_numbers(const void *one, const void *other)
{
	return COMPARE(*(const double *)one, *(const double *)other);
}

static json_t *json_known(double number)
{
	return isfinite(number) ? json_real(number) : json_null();
}

/* Of one key in an array of objects. */
static json_t *summarize_key(const json_t *objects, const char *key)
{
	AUTO_ARRAY double *values = NULL;
	for (size_t i = 0; i < json_array_size(objects); i++) {
		const json_t *value = json_object_get(json_array_get(objects, i), key);
		if (json_is_number(value))
			arrput(values, json_number_value(value));
	}
	array_sort(values, compare_numbers);
	size_t count = arrlenu(values);
	struct spread spread = spread_of(values, count);
	return json_pack(
		"{so so so so so}", "mean", json_known(spread.mean), "stddev",
		json_known(sqrt(spread.variance)), "median",
		json_known(count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN), "min",
		json_known(count ? values[0] : NAN), "max",
		json_known(count ? values[count - 1] : NAN));
}

/* Returns its mean elapsed time, or NAN. */
static double summarize_cell(json_t *cell)
{
	json_auto_t *good = json_array(), *counts = json_array();
	json_t *summary = json_object(), *counters = json_object(), *run, *value;
	size_t index;
	json_array_foreach(json_object_get(cell, "runs"), index, run)
	{
		if (!json_is_null(json_object_get(run, "failed")))
			continue;
		json_array_append(good, run);
		json_array_append(counts, json_object_get(run, "counters"));
		json_object_update(counters, json_object_get(run, "counters"));
	}
	for (size_t i = 0; i < COUNT_OF(figure_keys); i++)
		json_object_set_new(summary, figure_keys[i].key,
				    summarize_key(good, figure_keys[i].key));
	const char *name;
	json_object_foreach(counters, name, value)
		json_object_set_new(counters, name, summarize_key(counts, name));
	json_object_set_new(summary, "counters", counters);
	json_object_set_new(cell, "summary", summary);
	json_object_set_new(cell, "good_runs", json_count(json_array_size(good)));
	json_object_set_new(cell, "failed_runs", json_count(index - json_array_size(good)));
	value = json_object_get(json_object_get(summary, "elapsed_s"), "mean");
	return json_is_number(value) ? json_number_value(value) : NAN;
}

void results_summarize(json_t *results)
{
	const json_t *cells = json_object_get(results, "cells");
	AUTO_ARRAY double *means = NULL;
	double fastest = NAN;
	for (size_t i = 0; i < json_array_size(cells); i++) {
		arrput(means, summarize_cell(json_array_get(cells, i)));
		fastest = fmin(fastest, arrlast(means));
	}
	array_each(mean, means)
		json_object_set_new(json_array_get(cells, mean - means), "relative",
				    json_known(*mean / fastest));
}
