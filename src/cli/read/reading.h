/* What the commands that read a recording have in common. */
#pragma once
#include <argp.h>

#include "analysis/profile/counters.h"
#include "render/text/screen.h"

#define DEFAULT_RECORDING "dwell.rec"

/* The keys of options that several commands have. Each lists those it takes, in its own words. */
enum {
	READING_JSON = 0x300,
	READING_LIMIT,
	READING_EVENT,
};

/* Start with zeros. */
struct reading {
	const char *path;
	struct filter filter;
	bool json;
	size_t limit; /* 0 if it is not given */
	const char *event_name;

	bool is_detailed;     /* see profile_create_detailed() */
	bool traces_requests; /* the command itself sees to --request and --slower-than */
	struct recording *recording;
	struct profile *profile;
	struct attribution event; /* if it has a name */
};

/*
 * Parses a command's own options, the filters and FILE, and exits on wrong usage. At ARGP_KEY_INIT,
 * `parser` sets child_inputs[0] to its struct reading.
 */
void parse_reading_command(int argc, char **argv, const struct argp_option *options,
			   argp_parser_t parser, const char *help, void *request);

/* For the keys that `parser` does not know: ARGP_KEY_INIT, and those of the shared options. */
error_t parse_reading_option(int key, char *value, struct argp_state *state,
			     struct reading *reading);

/* Makes the profile. Warns on stderr if the recording is not whole, or nothing matches. */
MUST_CHECK struct error *reading_open(struct reading *reading);
void reading_deinit(struct reading *reading);

/* What the stream can show. */
struct screen screen_of(FILE *out);
/* Flushes it, and reports any write that failed. */
MUST_CHECK struct error *finish_output(FILE *out, const char *name);
