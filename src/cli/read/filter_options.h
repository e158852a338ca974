/* The filters that every command takes which reads a recording. */
#pragma once
#include <argp.h>

/* An argp child. Its input is a struct filter. */
extern const struct argp filter_argp;

#define FILTER_HEADING "Filters (names are globs; a repeated filter means either):"
