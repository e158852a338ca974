/* Writes a recording again with other stacks, and with every event and time as it was. */
#pragma once
#include "recording/recording.h"

/* May add to the recording's dictionary. */
typedef stack_id stack_mapper(void *context, stack_id stack, uint64_t time_ns);

/* Fails if something in the recording would not survive a rewrite. */
MUST_CHECK struct error *check_rewritable(const struct recording *recording, const char *name);
/* The same, but it may be in progress. */
MUST_CHECK struct error *check_copyable(const struct recording *recording, const char *name);

/*
 * `fd` is the recording's file. The result appears at `path` whole or not at all. It takes the mode
 * and owner of the recording if it replaces that, and is private otherwise. It loses its oldest
 * chunks if it would outgrow max_bytes, unless that is 0.
 */
MUST_CHECK struct error *rewrite_recording(struct recording *recording, int fd, stack_mapper *map,
					   void *context, const char *path, uint64_t max_bytes);
