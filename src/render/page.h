/* What the tables of the text report share. */
#pragma once
#include "analysis/profile/profile.h"
#include "render/grid.h"

struct page {
	const struct screen *screen;
	const struct profile *profile;
	size_t limit;	 /* of the rows in a table */
	double whole_ns; /* what a share is of */
};

/* Prints the grid under its title, and frees it. `rows` is how many there were before the limit. */
void print_section(const struct page *page, const char *title, struct grid *grid, size_t rows);
