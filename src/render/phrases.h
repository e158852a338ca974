/* What the summary and the report say alike. Text that is returned is the caller's to free. */
#pragma once
#include "analysis/profile/rows.h"
#include "render/grid.h"

/* The kind of a blocked wait, or else the state. */
const char *activity_name(const struct situation *situation);
/* "mixed.c:64", or nothing. */
char *frame_location(const struct dictionary *dictionary, frame_id id);
/* "24% running, 1% waiting for a CPU, 75% blocked". */
char *describe_states(const struct times *times);
/*
 * "bookkeeper in hold_ledger", "kworker/0:1 (pid 9, not recorded)", "a timer". The function is the
 * one that names the waker's stack, if it has one. Empty for WAKER_UNKNOWN.
 */
char *describe_waker(const struct sites *sites, const struct waker *waker);
/* That function alone, or "". It is not the caller's to free. */
const char *waker_function(const struct sites *sites, const struct waker *waker);
/* The function that names a row, or a word in brackets. */
char *site_name(const struct profile *profile, const struct row *row);

/* Two cells: the time as a percentage, and as it is. */
void add_time_cells(struct grid *grid, const struct times *times, double whole_ns);
/* One cell. */
void add_activity_cell(struct grid *grid, const struct situation *situation);
/* Two cells: the function that names the row, and its file and line. */
void add_site_cells(struct grid *grid, const struct profile *profile, const struct row *row);

/* "./mixed 5: 5.00 s, 2 processes, 4 threads.", and then `more`. */
void print_headline(const struct screen *screen, const struct profile *profile, const char *more);
