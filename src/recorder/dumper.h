/* Makes a dump: looks at every thread of a process, and names their stacks. */
#pragma once
#include <sys/types.h>

#include "base/error.h"
#include "recording/dump.h"

struct dumper_options {
	pid_t pid;
	bool may_stop_threads;
	uint32_t stack_limit_bytes;
	unsigned workers;
	int interruption_fd; /* once this is readable, a round gives up */
};

struct dumper;

/* Fails if the process cannot be dumped. The caller blocks the signals that it handles first. */
MUST_CHECK struct error *dumper_create(const struct dumper_options *options,
				       struct dumper **result);
/* Accepts NULL. */
void dumper_destroy(struct dumper *dumper);

/* Waits until `start_ns`, and adds a round. Returns false once the dump has ended early. */
bool dumper_take_round(struct dumper *dumper, uint64_t start_ns);
/* It lasts as long as the dumper. */
const struct dump *dumper_dump(const struct dumper *dumper);

/* The command line of a live process, without its secrets. */
words_id add_command_line(struct dictionary *dictionary, pid_t tid);
