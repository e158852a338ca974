/* The command line of `dwell sweep`. */
#pragma once
#include "cli/sweep/sweep_record_options.h"
#include "experiment/plan.h"

enum export_format {
	EXPORT_JSON,
	EXPORT_CSV,
	EXPORT_MARKDOWN,
	EXPORT_PAGE,
	EXPORT_COUNT,
};

/* The options that may differ from cell to cell. The hooks come first, as in enum hook. */
enum sweep_text {
	TEXT_RUNS = HOOK_COUNT,
	TEXT_WARMUP,
	TEXT_TIMEOUT,
	TEXT_READY_TIMEOUT,
	TEXT_GRACE,
	TEXT_STDIN,
	TEXT_LOAD_COUNT,
	TEXT_LOAD_SESSION,
	TEXT_COUNT,
};

struct sweep_options {
	struct plan plan;		   /* without its cells */
	const char *texts[TEXT_COUNT];	   /* as typed, or NULL */
	const char *exports[EXPORT_COUNT]; /* paths, "-" or NULL */
	struct passed_options passed;
	bool quiet;
};

/* Exits on wrong usage, and after --help. */
void parse_sweep_options(int argc, char **argv, struct sweep_options *options);

/* Checks every cell, and exits on wrong usage. */
void fill_cells(struct sweep_options *options);
