/* The two forms of `dwell why`. docs/why.md describes them. */
#pragma once
#include "analysis/path/explanation.h"
#include "render/text/screen.h"

/* These need a path with a subject. `limit` is the most rows that a list may have. */
void render_why_text(const struct screen *screen, const struct explanation *explanation,
		     size_t limit);
void render_why_json(FILE *out, const struct explanation *explanation);

/* A process's main thread by its command, and any other by its name. The caller frees it. */
char *label_thread(const struct dictionary *dictionary, thread_id id);
