/* The page of `dwell view`. web/model.js describes its data. */
#pragma once
#include <stdio.h>

#include "analysis/profile.h"

MUST_CHECK struct error *render_view(FILE *out, const struct profile *profile);
