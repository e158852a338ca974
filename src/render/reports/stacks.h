/* The two forms of `dwell stacks`. docs/dumping.md describes them. */
#pragma once
#include "recording/dump.h"
#include "render/text/screen.h"

/* Unless `is_full`, it leaves out the runtime's frames, and shortens what is long. */
void render_dump_text(const struct screen *screen, const struct dump *dump, bool is_full);
void render_dump_json(FILE *out, const struct dump *dump);
