/* Which rows of the server to read. */
#pragma once
#include "fleet/batch.h"

/* All zeros selects everything. The lists are stb_ds arrays, and all text is borrowed. */
struct selection {
	const char *service;
	const char **hosts;    /* globs */
	struct label *labels;  /* of one name, either; of different names, all */
	uint32_t from_s, to_s; /* buckets that begin from the one, and before the other */
};

void selection_deinit(struct selection *selection);
/* The PREWHERE and WHERE clauses of a query on `times`. The caller frees it. */
char *selection_sql(const struct selection *selection);
