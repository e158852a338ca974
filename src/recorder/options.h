/* What a recording is asked to be. */
#pragma once
#include "capture/engine.h"
#include "recording/output_file.h"
#include "target/account.h"

struct recorder_options {
	const char *engine;
	struct capture_options capture;
	const char *const *title; /* what is being recorded, as words */
	size_t title_words;
	bool whole_arguments;	       /* not only the words that are known to be harmless */
	const struct account *account; /* that a command will run as, or NULL */
	char **variables; /* stb_ds array of globs: the environment's values to store */
	struct output_file *output;
	pid_t push_pid;		     /* a child of dwell that pushes the file; or 0 */
	uint64_t max_bytes, keep_ns; /* how much of the newest data the file holds; 0 for all */
};
