#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command_table.h"
#include "cli/commands.h"

static const struct subcommand commands[] = {
	{ "init", fleet_init_main, "Create the tables, on one server or a cluster" },
	{ "list", fleet_list_main, "Show the services, hosts and times that it has" },
	{ "pull", fleet_pull_main, "Write a service's time as a recording" },
	{ 0 },
};

static void print_help(FILE *out)
{
	fputs("Usage: dwell fleet COMMAND [OPTION...]\n"
	      "Keep the profiles of many hosts in ClickHouse. 'dwell push' sends them there.\n\n",
	      out);
	list_subcommands(out, commands);
	fputs("\nExamples:\n"
	      "  export DWELL_SERVER=https://clickhouse.internal:8443\n"
	      "  dwell fleet init --retention 30d\n"
	      "  dwell fleet pull --service checkout --last 1h -o checkout.rec\n\n"
	      "'dwell fleet COMMAND --help' describes a command.\n",
	      out);
}

int fleet_main(int argc, char **argv)
{
	bool wants_help =
		argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0);
	if (argc < 2 || wants_help) {
		print_help(wants_help ? stdout : stderr);
		return wants_help ? EXIT_SUCCESS : EXIT_USAGE;
	}
	return run_subcommand(argv[0], commands, argc - 1, argv + 1);
}
