/* What a reader must know before trusting counts. */
#pragma once
#include "query/counts.h"
#include "render/screen.h"

/*
 * Sentences on what is unavailable, scaled, short, estimated or of one domain. The caller frees
 * them and their stb_ds array.
 */
char **list_counter_notes(const struct counts *counts, struct count_scope scope);
/* Those of one counter's whole total, after an empty line if there are any. */
void print_notes_on(const struct screen *screen, const struct counts *counts, counter_id counter);
/* Those of the totals. */
void print_counter_notes(const struct screen *screen, const struct counts *counts);
