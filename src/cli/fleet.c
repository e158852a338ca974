#include <string.h>

#include "base/containers.h"
#include "cli/commands.h"
#include "cli/messages.h"

static const struct subcommand {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *job;
} subcommands[] = {
	{ "init", fleet_init_main, "Create the tables, on one server or a cluster" },
	{ "list", fleet_list_main, "Show the services, hosts and times that it has" },
	{ "pull", fleet_pull_main, "Write a service's time as a recording" },
};

static void print_help(FILE *out)
{
	fputs("Usage: dwell fleet COMMAND [OPTION...]\n"
	      "Keep the profiles of many hosts in ClickHouse. 'dwell push' sends them there.\n\n",
	      out);
	for (size_t i = 0; i < COUNT_OF(subcommands); i++)
		fprintf(out, "  %-10s %s\n", subcommands[i].name, subcommands[i].job);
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
	for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
		if (strcmp(argv[1], subcommands[i].name) != 0)
			continue;
		AUTO_FREE char *name = xasprintf("%s %s", argv[0], subcommands[i].name);
		argv[1] = name;
		return subcommands[i].run(argc - 1, argv + 1);
	}
	say("'%s' is not a command of fleet\nIt takes init, list or pull, and then the options.",
	    argv[1]);
	return EXIT_USAGE;
}
