/* The options of `dwell record` that `dwell sweep` takes, and passes on. */
#pragma once
#include <argp.h>
#include <stdbool.h>

/* The lists are stb_ds arrays. */
struct passed_options {
	struct argp_option *table;
	struct passed_option {
		const struct argp_option *option;
		const char *value; /* as typed, or NULL */
	} * given;
};

/* Returns a parser, whose input is `passed`, for each of them that is not among sweep's `own`. */
struct argp passed_options_init(struct passed_options *passed, const struct argp_option *own);
void passed_options_deinit(struct passed_options *passed);
bool passed_options_have(const struct passed_options *passed, const char *name);

/* Whether `dwell record` takes these words, an stb_ds array. If not, it has said why. */
bool record_takes(char *const *words);
