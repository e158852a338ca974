/* Divides the screen. */
#pragma once
#include "top/tables.h"

/* Adds to each size up to what it wants, evenly. Returns the room that is left. */
int share_out(int room, const int *wants, int *sizes, int count);

/* Sets each pane's area. Where there is no room for all, only the one in focus has any height. */
void lay_out(struct pane panes[PANE_COUNT], enum pane_id focus, struct area area);
