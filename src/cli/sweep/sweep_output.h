/* The files and the table that `dwell sweep` leaves. */
#pragma once
#include <jansson.h>

#include "cli/sweep/sweep_options.h"

/* Takes the folder for this sweep alone, and fails if an export could not be written later. */
MUST_CHECK struct error *claim_outputs(const struct sweep_options *options);
/* DIR/results.json alone. */
MUST_CHECK struct error *save_results(const struct plan *plan, json_t *results);
/* The table, and every file. One that fails does not keep the others from being written. */
MUST_CHECK struct error *publish_results(const struct sweep_options *options, json_t *results);
