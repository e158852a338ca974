/* The options by which `fleet list` and `fleet pull` choose data. */
#pragma once
#include "cli/fleet/server_options.h"
#include "fleet/selection.h"

struct selection_options {
	struct server_options server;
	struct selection selection;
};

/* An argp child. Its input is a struct selection_options of zeros. */
extern const struct argp selection_argp;
