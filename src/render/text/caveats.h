/* What a reader must know before trusting the figures. */
#pragma once
#include "analysis/profile/profile.h"
#include "render/text/screen.h"

/* Why the recording is not complete, to follow its name; or NULL. The caller frees it. */
char *describe_incomplete(const struct recording *recording);

/* "--thread worker --state blocked": the filter apart from its range, or "". The caller frees it.
 */
char *describe_filter(const struct filter *filter);

/*
 * An empty line and a sentence for each caveat; nothing if there is none. `with_coverage` gives the
 * share of whole stacks even when it is no cause for concern.
 */
void print_caveats(const struct screen *screen, const struct profile *profile, bool with_coverage);
