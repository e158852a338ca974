/* A list of commands, from which the first argument picks one. */
#pragma once
#include <stdio.h>

struct subcommand {
	const char *name; /* NULL ends a list */
	int (*run)(int argc, char **argv);
	const char *job;
};

void list_subcommands(FILE *out, const struct subcommand *list);
/* Runs the one that argv[0] names. `parent` is what was typed before that, such as "dwell". */
int run_subcommand(const char *parent, const struct subcommand *list, int argc, char **argv);
