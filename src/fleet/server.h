/* Talks to ClickHouse's HTTP interface, through curl. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct server {
	char *address;	   /* a URL without credentials, which is safe to show */
	char *credentials; /* "USER:PASSWORD", or NULL */
	const char *database;
	unsigned timeout_s;	/* of one request */
	bool has_async_inserts; /* an older server refuses the setting that waits for them */
};

/*
 * `address` is from the command line, or NULL for $DWELL_SERVER. Credentials come from the
 * environment alone. It borrows the database's name. Deinit even after a failure.
 */
MUST_CHECK struct error *server_init(struct server *server, const char *address,
				     const char *database);
void server_deinit(struct server *server);

/*
 * `answer` may be NULL. It becomes an stb_ds array for the caller to free, even after a failure. If
 * any shard cannot be reached, that is a failure.
 */
MUST_CHECK struct error *server_ask(const struct server *server, const char *sql, uint8_t **answer);
/* Rows in RowBinary. It succeeds only once every shard has stored its part. */
MUST_CHECK struct error *server_insert(const struct server *server, const char *table,
				       const char *columns, const uint8_t *rows, size_t size);

/* The text as an SQL literal, in which nothing but letters and digits stands for itself. */
char *sql_text(const char *untrusted);
/* Fails unless it can stand between backquotes as it is. */
MUST_CHECK struct error *check_sql_name(const char *what, const char *name);
