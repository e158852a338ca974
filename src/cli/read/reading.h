/* What the commands that read a recording have in common. */
#pragma once
#include <argp.h>

#include "analysis/profile/profile.h"
#include "render/screen.h"

#define DEFAULT_RECORDING "dwell.rec"

/* Start with zeros. */
struct reading {
	const char *path;
	struct filter filter;
	bool is_detailed; /* see profile_create_detailed() */
	struct recording *recording;
	struct profile *profile;
};

/*
 * Parses a command's own options, the filters and FILE, and exits on wrong usage. At ARGP_KEY_INIT,
 * `parser` sets child_inputs[0] to its struct reading.
 */
void parse_reading_command(int argc, char **argv, const struct argp_option *options,
			   argp_parser_t parser, const char *help, void *request);

/* Makes the profile. Warns on stderr if the recording is not whole, or nothing matches. */
MUST_CHECK struct error *reading_open(struct reading *reading);
void reading_deinit(struct reading *reading);

/* What the stream can show. */
struct screen screen_of(FILE *out);
/* Flushes it, and reports any write that failed. */
MUST_CHECK struct error *finish_output(FILE *out, const char *name);
