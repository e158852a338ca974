/* What the three panes list. */
#pragma once
#include "top/pane.h"
#include "top/picture.h"

enum pane_id {
	PANE_THREADS,
	PANE_FUNCTIONS,
	PANE_WAITS,
	PANE_COUNT,
};

void tables_init(struct pane panes[PANE_COUNT]);

/*
 * The entries last as long as the picture. With the key of a thread's entry, functions and waits
 * are that thread's alone.
 */
void tables_fill(struct pane panes[PANE_COUNT], const struct picture *picture,
		 const struct screen *screen, const char *thread_key);
