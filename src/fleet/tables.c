#include "fleet/tables.h"

#include "base/containers.h"
#include "fleet/rows.h"

#define DEFAULT_RETENTION_DAYS 30
#define BUCKET                                                                                     \
	"service String, time DateTime('UTC'), host String, host_id UInt64, recording UInt64, "    \
	"begin_ns UInt64, covered_ns UInt64, engine String, "                                      \
	"labels Nested(name String, value String), "
#define BUCKET_ORDER "service, " QUARTER ", host, time, recording"

/*
 * A row of `times` or `requests` is one bucket of one recording, whole. One that comes again
 * replaces it, so no retry counts twice. All of a host's go to one shard, which can then do that by
 * itself. A stack is stored anew each day that it is seen, so that it lasts as long as the rows
 * that name it.
 */
static const struct table {
	const char *name, *columns;
	const char *version, *day, *order, *shard;
} tables[] = {
	{ "stacks",
	  "day Date, id UInt64, program String, thread String, state String, kind String, object "
	  "String, operation String, is_lost UInt8, "
	  "frames Nested(function String, file String, module String, build_id String, line "
	  "UInt32, flags UInt32)",
	  "", "day", "id", "id" },
	{ "times",
	  BUCKET "entries Nested(stack UInt64, ns UInt64, exact_ns UInt64, thousandths_of_waits "
		 "UInt64, switches UInt32, preemptions UInt32)",
	  "covered_ns", "toDate(time)", BUCKET_ORDER, "host_id" },
	{ "requests",
	  BUCKET "bars Nested(address String, flags UInt32, low_ns UInt64, width_ns UInt64, "
		 "count UInt64, ns UInt64)",
	  "covered_ns", "toDate(time)", BUCKET_ORDER, "host_id" },
};

struct builder {
	const struct server *server;
	const struct layout *layout;
	char *everywhere; /* " ON CLUSTER ...", or "" */
	bool is_replicated, has_expiry;
};

static PRINTF_LIKE(3) struct error *ask(const struct server *server, uint8_t **answer,
					const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *sql = xvasprintf(format, arguments);
	va_end(arguments);
	return server_ask(server, sql, answer);
}

static struct error *ask_number(const struct server *server, const char *expression,
				const char *rest, uint64_t *number)
{
	AUTO_ARRAY uint8_t *answer = NULL;
	TRY(ask(server, &answer, "SELECT toUInt64(%s) %s FORMAT RowBinary", expression, rest));
	struct byte_reader row = byte_reader_of(answer, arrlenu(answer));
	*number = read_u64(&row);
	return row.failed || bytes_left(&row)
		       ? error_new("%s does not answer as ClickHouse does", server->address)
		       : NULL;
}

static struct error *count_tables(const struct server *server, const char *name, uint64_t *count)
{
	AUTO_FREE char *listed = xasprintf(
		"FROM system.tables WHERE database = '%s' AND name = '%s'", server->database, name);
	return ask_number(server, "count()", listed, count);
}

struct error *find_requests_table(const struct server *server, bool *is_found)
{
	uint64_t count;
	TRY(count_tables(server, "requests", &count));
	*is_found = count;
	return NULL;
}

/* 0 if there are no tables. */
static struct error *read_schema(const struct server *server, uint64_t *schema)
{
	AUTO_FREE char *about = xasprintf("FROM `%s`.about", server->database);
	TRY(count_tables(server, "about", schema));
	if (*schema)
		TRY(ask_number(server, "schema", about, schema));
	if (*schema > FLEET_SCHEMA)
		return error_new("the tables on %s are from a newer dwell (schema %ju; this one "
				 "knows %d)\nUpgrade dwell.",
				 server->address, (uintmax_t)*schema, FLEET_SCHEMA);
	return NULL;
}

struct error *check_tables(const struct server *server)
{
	uint64_t schema;
	TRY(read_schema(server, &schema));
	return schema ? NULL
		      : error_new("%s has no tables of dwell's in the database %s\nMake them with "
				  "'dwell fleet init'.",
				  server->address, server->database);
}

struct error *prepare_inserts(struct server *server)
{
	uint64_t count;
	TRY(check_tables(server));
	TRY(ask_number(server, "count()",
		       "FROM system.settings WHERE name = 'wait_for_async_insert'", &count));
	server->has_async_inserts = count;
	return NULL;
}

struct error *read_retention(const struct server *server, uint64_t *days)
{
	AUTO_FREE char *view = xasprintf("FROM `%s`.retention", server->database);
	return ask_number(server, "days", view, days);
}

/* Running it again with another cluster, or none, would hide or strand what is stored. */
static struct error *recall_layout(const struct server *server, struct layout *layout)
{
	uint64_t schema, is_same, days = DEFAULT_RETENTION_DAYS;
	TRY(read_schema(server, &schema));
	if (schema) {
		AUTO_FREE char *test = xasprintf("cluster = '%s'", layout->cluster ?: "");
		AUTO_FREE char *about = xasprintf("FROM `%s`.about", server->database);
		TRY(ask_number(server, test, about, &is_same));
		if (!is_same)
			return error_new("the tables in %s were made with another --cluster\nGive "
					 "the same one, or another --database.",
					 server->database);
		if (!layout->retention_days)
			TRY(read_retention(server, &days));
	}
	layout->retention_days = layout->retention_days ?: days;
	return NULL;
}

static struct error *survey(struct builder *builder, struct set_up *result)
{
	const struct server *server = builder->server;
	const char *cluster = builder->layout->cluster;
	uint64_t major, servers = 0, replicas = 0, has_keeper = 0;
	TRY(ask_number(server, "splitByChar('.', version())[1]", "", &major));
	builder->has_expiry = major >= 20;
	if (cluster) {
		AUTO_FREE char *members =
			xasprintf("FROM system.clusters WHERE cluster = '%s'", cluster);
		TRY(ask_number(server, "count()", members, &servers));
		if (!servers)
			return error_new("%s knows no cluster '%s'\nsystem.clusters lists those "
					 "that it does.",
					 server->address, cluster);
		TRY(ask_number(server, "max(replica_num)", members, &replicas));
		TRY(ask_number(
			server, "count()",
			"FROM system.tables WHERE database = 'system' AND name = 'zookeeper'",
			&has_keeper));
	}
	builder->is_replicated = has_keeper && replicas > 1;
	builder->everywhere = has_keeper ? xasprintf(" ON CLUSTER `%s`", cluster) : xstrdup("");
	*result = (struct set_up){ builder->layout->retention_days, servers > 1 && !has_keeper,
				   !builder->has_expiry };
	return NULL;
}

static struct error *drop_expired_days(const struct builder *builder, const char *name)
{
	const struct server *server = builder->server;
	AUTO_ARRAY uint8_t *answer = NULL;
	TRY(ask(server, &answer,
		"SELECT DISTINCT toUInt32(partition) AS day FROM system.parts WHERE active AND "
		"database = '%s' "
		"AND table = '%s' AND day < toYYYYMMDD(toDate(now(), 'UTC') - %u) FORMAT RowBinary",
		server->database, name, builder->layout->retention_days));
	for (struct byte_reader rows = byte_reader_of(answer, arrlenu(answer)); bytes_left(&rows);)
		TRY(ask(server, NULL, "ALTER TABLE `%s`.%s DROP PARTITION %u", server->database,
			name, read_u32(&rows)));
	return NULL;
}

static struct error *create_table(const struct builder *builder, const struct table *table)
{
	const struct server *server = builder->server;
	const char *cluster = builder->layout->cluster, *database = server->database;
	AUTO_FREE char *name = xasprintf("%s%s", table->name, cluster ? "_local" : "");
	AUTO_FREE char *engine =
		builder->is_replicated
			? xasprintf("ReplicatedReplacingMergeTree('/clickhouse/tables/{shard}/%s/"
				    "%s', '{replica}'%s%s)",
				    database, name, *table->version ? ", " : "", table->version)
			: xasprintf("ReplacingMergeTree(%s)", table->version);
	TRY(ask(server, NULL,
		"CREATE TABLE IF NOT EXISTS `%s`.%s%s (%s) ENGINE = %s PARTITION BY toYYYYMMDD(%s) "
		"ORDER BY (%s) SETTINGS index_granularity = 256",
		database, name, builder->everywhere, table->columns, engine, table->day,
		table->order));
	if (builder->has_expiry)
		TRY(ask(server, NULL, "ALTER TABLE `%s`.%s%s MODIFY TTL %s + INTERVAL %u DAY",
			database, name, builder->everywhere, table->day,
			builder->layout->retention_days + 1));
	else
		TRY(drop_expired_days(builder, name));
	if (!cluster)
		return NULL;
	return ask(server, NULL,
		   "CREATE TABLE IF NOT EXISTS `%s`.%s%s (%s) ENGINE = Distributed('%s', '%s', "
		   "'%s', %s)",
		   database, table->name, builder->everywhere, table->columns, cluster, database,
		   name, table->shard);
}

static struct error *build(const struct builder *builder)
{
	const struct server *server = builder->server;
	TRY(ask(server, NULL, "CREATE DATABASE IF NOT EXISTS `%s`%s", server->database,
		builder->everywhere));
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		TRY(create_table(builder, &tables[i]));
	TRY(ask(server, NULL, "DROP TABLE IF EXISTS `%s`.retention%s", server->database,
		builder->everywhere));
	TRY(ask(server, NULL, "CREATE VIEW `%s`.retention%s AS SELECT %u AS days", server->database,
		builder->everywhere, builder->layout->retention_days));
	/* Last, so that where it is, the rest is too. */
	return ask(server, NULL,
		   "CREATE VIEW IF NOT EXISTS `%s`.about%s AS SELECT %d AS schema, '%s' AS cluster",
		   server->database, builder->everywhere, FLEET_SCHEMA,
		   builder->layout->cluster ?: "");
}

struct error *create_tables(const struct server *server, const struct layout *layout,
			    struct set_up *result)
{
	if (layout->cluster)
		TRY(check_sql_name("cluster", layout->cluster));
	struct layout whole = *layout;
	TRY(recall_layout(server, &whole));
	struct builder builder = { .server = server, .layout = &whole };
	struct error *error = survey(&builder, result) ?: build(&builder);
	free(builder.everywhere);
	return error;
}
