/* The forms of `dwell diff`. docs/diff.md describes them. */
#pragma once
#include <jansson.h>

#include "analysis/compare/comparison.h"
#include "render/text/screen.h"

/* A comparison, and what the user called its parts. */
struct diff {
	char *cell; /* of two sweeps; else NULL */
	char *names[SIDE_COUNT];
	struct comparison comparison;
};

/* Of a measure of an address: "count", "unanswered", "median" or "p99". */
static inline const char *figure_name(enum measure measure)
{
	return (const char *[]){ "count", "unanswered", "median",
				 "p99" }[measure - MEASURE_ANSWERED];
}

/* `limit` is the most rows of a table. With `shows_all`, also those that do not stand out. */
void render_diff_text(const struct screen *screen, const struct diff *diff, size_t limit,
		      bool shows_all);
/* Returns a new reference. */
json_t *json_diff(const struct diff *diff);
/* Of two sweeps, each pair of cells is an entry of "cells". Takes an stb_ds array. */
void render_diff_json(FILE *out, const struct diff *diffs);
