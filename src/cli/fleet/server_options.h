/* The options of the commands that talk to a ClickHouse server. */
#pragma once
#include <argp.h>

#include "fleet/batch.h"
#include "fleet/server.h"

struct server_options {
	const char *address, *database;
};

/* An argp child. Its input is a struct server_options. */
extern const struct argp server_argp;

/* As server_init(), and warns if a password would travel in the clear. */
MUST_CHECK struct error *open_server(struct server *server, const struct server_options *options);

/* "NAME=VALUE", which it splits in place. Ends dwell if it is not that. */
struct label parse_label(char *text);
