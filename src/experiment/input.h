/* The target's standard input, as --stdin names it: "null", "terminal" or a path. */
#pragma once
#include "experiment/keeper.h"

/* Whether it could be opened now. */
MUST_CHECK struct error *input_check(const char *name);

/* What keeps a terminal or a FIFO idle stays open until the keeper ends. */
MUST_CHECK struct error *input_open(struct keeping *keeping, const char *name, int *result);
