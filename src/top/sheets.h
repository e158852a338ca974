/* The texts that fill the screen and scroll. Each is printed as a report would be. */
#pragma once
#include "analysis/profile/rows.h"
#include "render/screen.h"
#include "top/source.h"

/* The row needs its shares. */
void print_row_stacks(const struct screen *screen, const struct profile *profile,
		      const struct row *row);
/* What must be known to trust the picture, the most pressing first. */
void print_notices(const struct screen *screen, const struct source *source);
void print_keys(const struct screen *screen);
