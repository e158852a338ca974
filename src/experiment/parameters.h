/* What a sweep varies. A cell is one value of each parameter. */
#pragma once
#include <stddef.h>

#include "base/error.h"

#define MOST_CELLS 100000

/* These come as an stb_ds array. */
struct parameter {
	const char *name; /* borrowed */
	char **values;	  /* stb_ds array */
};

/* The values of one cell. */
struct setting {
	const struct parameter *parameters;
	size_t cell; /* the last parameter varies fastest */
};

/* Commas separate the values. `\,` is a comma, and `\\` a backslash. */
MUST_CHECK struct error *parameters_add_list(struct parameter **parameters, const char *name,
					     const char *list);
/* The three are decimal numbers, and `most` is included if a step reaches it. */
MUST_CHECK struct error *parameters_add_range(struct parameter **parameters, const char *name,
					      const char *least, const char *most,
					      const char *step);
void parameters_cleanup(struct parameter **parameters);

/* How much of the text could be a parameter's name. */
size_t parameter_name_length(const char *text);
/* Its index, or -1. */
ptrdiff_t parameters_find(const struct parameter *parameters, const char *name, size_t length);
size_t parameters_count_cells(const struct parameter *parameters);

const char *setting_value(struct setting setting, size_t parameter);
/* "mode=split,input=a%2Fb", or "" with no parameter. The caller frees it. */
char *setting_name(struct setting setting);
