/* The two forms of `dwell why`. docs/why.md describes them. */
#pragma once
#include "analysis/path/explanation.h"
#include "render/text/screen.h"

/* These need a path with a subject. `limit` is the most rows that a list may have. */
void render_why_text(const struct screen *screen, const struct explanation *explanation,
		     size_t limit);
void render_why_json(FILE *out, const struct explanation *explanation);

struct table;
struct report;
/* The cells of a path's row, but for its time and thread. */
void put_doing(struct table *table, const struct report *report, const struct doing *key);

/* A process's main thread by its command, and any other by its name. The caller frees it. */
char *label_thread(const struct dictionary *dictionary, thread_id id);
