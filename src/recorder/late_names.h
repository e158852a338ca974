/* Fills in the names of a finished recording, from files that were not there in time. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct late_names_options {
	const char *path;
	const char *output; /* NULL replaces the recording, if anything changes */
	const char **debug_folders, **perf_maps; /* stb_ds arrays */
	bool generated_code_only;
	uint64_t max_bytes; /* of the result; 0 for no limit */
	void (*note)(const char *text);
};

struct late_names {
	size_t named;	/* frames that had no name */
	size_t located; /* frames that had one, and now have a source line too */
	struct lacking_module {
		char *path, *build_id;
		size_t unnamed;
	} * lacking; /* those with no DWARF to be found, as an stb_ds array */
};

/* Deinit the result even after a failure. */
MUST_CHECK struct error *add_late_names(const struct late_names_options *options,
					struct late_names *result);
void late_names_deinit(struct late_names *result);
