/*
 * A copy of the newest part of an output file, which then takes that file's place. The file itself
 * is left as it is, so whoever has it open can read on.
 */
#pragma once
#include <stdint.h>

#include "recording/output_file.h"

struct successor;

/* Starts to copy the file from one chunk's offset up to `to`, in a thread. */
MUST_CHECK struct error *successor_create(const struct output_file *file, uint64_t from,
					  uint64_t to, struct successor **result);
/* Gives up the copy, unless it is in place. Accepts NULL. */
void successor_destroy(struct successor *successor);

/* Whether successor_take_over() would not have to wait. */
bool successor_is_ready(const struct successor *successor);
/*
 * Copies the rest, up to `to`. The copy gets the file's owner, mode and lock, and whichever name
 * the file has by now, or none. It becomes file->fd; the descriptor before it is then the caller's.
 */
MUST_CHECK struct error *successor_take_over(struct successor *successor, struct output_file *file,
					     uint64_t to);
