/* The page of `dwell sweep`. */
#pragma once
#include <jansson.h>
#include <stdio.h>

/* Borrows the results, which are the sweep's JSON. */
void render_sweep_page(FILE *out, json_t *results);
