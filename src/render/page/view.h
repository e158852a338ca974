/* The page of `dwell view`. web/model.js describes its data. */
#pragma once
#include <stdio.h>

#include "analysis/profile/profile.h"

/* The profile is from profile_create_detailed(). */
MUST_CHECK struct error *render_view(FILE *out, const struct profile *profile);
