/* The two forms of `dwell doctor`. docs/doctor.md describes them. */
#pragma once
#include "base/checkup.h"
#include "render/text/screen.h"

void render_checkup_text(const struct screen *screen, const struct checkup *checkup);
void render_checkup_json(FILE *out, const struct checkup *checkup);
