/* The first screen: where the time went, in the program's own functions. */
#pragma once
#include "analysis/profile/profile.h"
#include "render/text/screen.h"

/* `saved` ends the headline. `file` follows each suggested command, with its space. */
MUST_CHECK struct error *render_summary(const struct screen *screen, const struct profile *profile,
					const char *saved, const char *file);
