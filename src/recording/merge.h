/* Joins recordings into one, of which each is a member. docs/format.md says how. */
#pragma once
#include <stddef.h>

#include "base/error.h"

/* The members of a merged input become members of the result. Borrows the descriptor. */
MUST_CHECK struct error *merge_recordings(char *const *paths, size_t count, int fd);
