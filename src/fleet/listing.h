/* The two forms of `dwell fleet list`. Both take an stb_ds array, by service. */
#pragma once
#include "fleet/census.h"
#include "render/text/screen.h"

/* Without `shows_all`, a large service has only its first few hosts listed. */
void render_listing_text(const struct screen *screen, const struct holding *holdings,
			 bool shows_all);
void render_listing_json(FILE *out, const struct holding *holdings);
