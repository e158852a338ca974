/* The tables on the server. docs/fleet.md describes them. */
#pragma once
#include <stdbool.h>

#include "fleet/server.h"

/* Hosts refuse a higher one, so a table that they can do without is added under the same. */
#define FLEET_SCHEMA 1

/* What an insert gives, in order. */
#define BUCKET_COLUMNS                                                                             \
	"service, time, host, host_id, recording, begin_ns, covered_ns, engine, labels.name, "     \
	"labels.value, "
#define TIMES_COLUMNS                                                                              \
	BUCKET_COLUMNS "entries.stack, entries.ns, entries.exact_ns, "                             \
		       "entries.thousandths_of_waits, entries.switches, entries.preemptions"
#define REQUESTS_COLUMNS                                                                           \
	BUCKET_COLUMNS "bars.address, bars.flags, bars.low_ns, bars.width_ns, bars.count, bars.ns"
#define STACK_COLUMNS                                                                              \
	"id, program, thread, state, kind, object, operation, is_lost, "                           \
	"frames.function, frames.file, frames.module, frames.build_id, frames.line, frames.flags"

/* A host's rows lie together for this long, so that a pull finds its sums in the CPU's cache. */
#define QUARTER "toStartOfFifteenMinutes(time)"
#define QUARTER_SECONDS 900

struct layout {
	const char *cluster;	 /* or NULL for one server */
	unsigned retention_days; /* 0 for what it was, or else the default */
};

struct set_up {
	unsigned retention_days;
	/* What is left for the user to do. */
	bool repeats_on_each_server; /* the cluster has no ZooKeeper to carry statements */
	bool repeats_daily;	     /* the server is too old to expire data by itself */
};

/* Creates what is missing, and sets the retention. It can be run again at any time. */
MUST_CHECK struct error *create_tables(const struct server *server, const struct layout *layout,
				       struct set_up *result);
/* Fails unless the server has tables that this dwell knows. */
MUST_CHECK struct error *check_tables(const struct server *server);
/* The same, and learns how to make this server answer an insert only once it is stored. */
MUST_CHECK struct error *prepare_inserts(struct server *server);
/* An older `fleet init` made no table `requests`. */
MUST_CHECK struct error *find_requests_table(const struct server *server, bool *is_found);
MUST_CHECK struct error *read_retention(const struct server *server, uint64_t *days);
