#include "base/clock.h"
#include "base/containers.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/fleet/server_options.h"
#include "cli/messages.h"
#include "fleet/tables.h"
#include "render/text/figures.h"

#define NS_PER_DAY (86400 * NS_PER_S)
#define MOST_DAYS 3650

struct request {
	struct server_options server;
	struct layout layout;
};

enum {
	OPTION_CLUSTER = 0x100,
	OPTION_RETENTION,
};

static const struct argp_option options[] = {
	{ "cluster", OPTION_CLUSTER, "NAME", 0,
	  "Shard over this cluster of the server's configuration", 0 },
	{ "retention", OPTION_RETENTION, "TIME", 0, "Keep data that long (30d, or as it was)", 0 },
	{ 0 },
};

static const char help[] = "Create dwell's tables in ClickHouse. Running it again loses nothing, "
			   "other than what is older than the retention.\v"
			   "Examples:\n"
			   "  dwell fleet init --server http://localhost:8123\n"
			   "  dwell fleet init --cluster profiles --retention 90d";

static unsigned parse_days(const char *text)
{
	/* A bare 30 would be seconds, and would then cost a month of data. */
	uint64_t ns = parse_time_option("--retention", text);
	if (ns < NS_PER_DAY || ns > MOST_DAYS * NS_PER_DAY)
		fail_usage("--retention takes from 1d to %dd, not '%s'", MOST_DAYS, text);
	return howmany(ns, NS_PER_DAY);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->server;
	else if (key == OPTION_CLUSTER)
		request->layout.cluster = value;
	else if (key == OPTION_RETENTION)
		request->layout.retention_days = parse_days(value);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static struct error *init(const struct request *request)
{
	AUTO(server_deinit) struct server server;
	TRY(open_server(&server, &request->server));
	struct set_up set_up;
	TRY(create_tables(&server, &request->layout, &set_up));
	say("%s has the tables (schema %d) in the database %s, and keeps %s.", server.address,
	    FLEET_SCHEMA, server.database, figure_count(set_up.retention_days, "day", "days").text);
	if (set_up.repeats_on_each_server)
		say("The cluster has no ZooKeeper or Keeper, so run this on each of its servers.");
	if (set_up.repeats_daily)
		say("This ClickHouse is too old to expire data by itself, so run this daily.");
	return NULL;
}

int fleet_init_main(int argc, char **argv)
{
	struct request request = { 0 };
	const struct argp_child children[] = { { .argp = &server_argp }, { 0 } };
	const struct argp argp = { options, parse_option, NULL, help, children, NULL, NULL };
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, 0, NULL, &request);
	struct error *error = init(&request);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
