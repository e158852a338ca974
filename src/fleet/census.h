/* What the server has, by service and host. */
#pragma once
#include "fleet/selection.h"
#include "fleet/server.h"

struct holding {
	char *service, *host;
	char *engine;		 /* or "mixed" */
	uint64_t from_ns, to_ns; /* since the Unix epoch */
	uint64_t covered_ns;	 /* by its recordings, which may overlap or leave gaps */
	uint64_t recordings;
	struct held_label {
		char *name, *value;
	} * labels; /* stb_ds array: each value that any of its buckets has, in order */
};

/* An stb_ds array by service and host, for holdings_cleanup() even after a failure. */
MUST_CHECK struct error *take_census(const struct server *server, const struct selection *selection,
				     struct holding **result);
void holdings_cleanup(struct holding **holdings);
