/* `dwell report` in each format. docs/report.md describes them. */
#pragma once
#include "render/reports/tables.h"

/* The word that `--by` takes; NULL for the overview. */
const char *report_key_name(enum report_key key);

void render_report(const struct screen *screen, struct report report);
