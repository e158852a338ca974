/* What the commands that read a recording have in common. */
#pragma once
#include <argp.h>

#include "analysis/profile.h"
#include "render/screen.h"

#define DEFAULT_RECORDING "dwell.rec"

/* Start with zeros. */
struct reading {
	const char *path;
	struct filter filter;
	struct recording *recording;
	struct profile *profile;
};

/* An argp child for the filters and FILE. Its input is a struct reading. */
extern const struct argp reading_argp;

/* Makes the profile. Warns on stderr if the recording is not whole, or nothing matches. */
MUST_CHECK struct error *reading_open(struct reading *reading);
void reading_deinit(struct reading *reading);

/* What the stream can show. */
struct screen screen_of(FILE *out);
/* Flushes it, and reports any write that failed. */
MUST_CHECK struct error *finish_output(FILE *out, const char *name);
