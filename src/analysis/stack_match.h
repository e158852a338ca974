/* Finds the stacks that pass through a function. */
#pragma once
#include <stdbool.h>

#include "recording/dictionary.h"

/* `globs` is an stb_ds array. Returns an array by stack_id, for the caller to free. */
bool *match_stacks(const struct dictionary *dictionary, const char *const *globs);
