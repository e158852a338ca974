/* A sweep's results, as the JSON that docs/sweep.md describes. Tables and the page are made of it.
 */
#pragma once
#include <jansson.h>

#include "experiment/plan.h"
#include "recording/recording.h"

/* With no runs yet. */
/* `stored_command` is an stb_ds array of words. */
json_t *results_create(const struct plan *plan, char *const *stored_command);
/* One that has not failed, and has no figures yet. */
json_t *results_create_run(unsigned number, size_t order);
void results_add_run(json_t *results, size_t cell, json_t *run);
MUST_CHECK struct error *results_measure_run(json_t *run, struct recording *recording);
/* Brings each cell's summary up to date, from the runs that did not fail. */
void results_summarize(json_t *results);
