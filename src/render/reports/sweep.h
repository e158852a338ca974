/* The table that ends a sweep, from the JSON that docs/sweep.md describes. */
#pragma once
#include <jansson.h>

#include "render/text/screen.h"

void render_sweep_text(const struct screen *screen, const json_t *results);
void render_sweep_markdown(FILE *out, const json_t *results);
void render_sweep_csv(FILE *out, const json_t *results);
