#include "cli/command_table.h"

#include <string.h>

#include "cli/commands.h"
#include "cli/messages.h"

void list_subcommands(FILE *out, const struct subcommand *list)
{
	for (; list->name; list++)
		fprintf(out, "  %-10s %s\n", list->name, list->job);
}

int run_subcommand(const char *parent, const struct subcommand *list, int argc, char **argv)
{
	for (; list->name; list++) {
		if (strcmp(argv[0], list->name) != 0)
			continue;
		char name[32];
		snprintf(name, sizeof name, "%s %s", parent, list->name);
		argv[0] = name;
		return list->run(argc, argv);
	}
	say("'%s' is not a command\n'%s --help' lists them.", argv[0], parent);
	return EXIT_USAGE;
}
