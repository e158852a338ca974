/* PerfSuite's XML: a multihwpcreport with one hwpcreport for each process. */
#pragma once
#include <stdio.h>

#include "analysis/profile/profile.h"

/* Fails if the profile's filter would have to split counts. */
MUST_CHECK struct error *check_perfsuite(const struct profile *profile);
MUST_CHECK struct error *render_perfsuite(FILE *out, const struct profile *profile);
