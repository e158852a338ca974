#include <locale.h>
#include <signal.h>
#include <string.h>

#include "cli/command_table.h"
#include "cli/commands.h"
#include "symbols/symbolizer.h"

static const struct subcommand commands[] = {
	{ "record", record_main, "Run a command, or attach to a process, and record it" },
	{ "stop", stop_main, "End a recording that is in progress" },
	{ "report", report_main, "Show where the time went" },
	{ "why", why_main, "Show what set the elapsed time, and what a change would gain" },
	{ "requests", requests_main,
	  "Show how long requests took, and what made the slow ones slow" },
	{ "stacks", stacks_main, "Show what every thread of a process is doing now" },
	{ "top", top_main, "Watch threads, functions and waits live" },
	{ "view", view_main, "Make a page with a flame graph, a timeline and the waits" },
	{ "export", export_main, "Write a recording in another tool's format" },
	{ "sweep", sweep_main, "Record a command again and again, across settings" },
	{ "diff", diff_main, "Show what changed between two runs, and why" },
	{ "merge", merge_main, "Join recordings from many runs or hosts" },
	{ "push", push_main, "Send recordings to a ClickHouse server" },
	{ "fleet", fleet_main, "Set up that server, list what it has, and pull from it" },
	{ "symbolize", symbolize_main, "Fill in names from debug files found later" },
	{ "events", events_main, "List the events that this machine can count" },
	{ "doctor", doctor_main, "Show what this machine allows, and how to get more" },
	{ 0 },
};

static void print_help(FILE *out)
{
	fputs("Usage: dwell COMMAND [OPTION...]\n"
	      "A wall-clock profiler: shows where each thread runs, waits for a CPU or blocks.\n\n",
	      out);
	list_subcommands(out, commands);
	fputs("\nExamples:\n"
	      "  sudo dwell record -- make -j8       Record a command and its descendants\n"
	      "  sudo dwell record -p nginx -d 10    Record a running server for 10 seconds\n"
	      "  dwell report --state blocked        See where it waited\n\n"
	      "'dwell COMMAND --help' describes a command. 'dwell --version' gives the version.\n",
	      out);
}

int final_status(int status)
{
	if (status != EXIT_BY_SIGINT)
		return status;
	sigset_t interrupt;
	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	signal(SIGINT, SIG_DFL);
	raise(SIGINT);
	sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
	return 128 + SIGINT; /* a container's first process cannot die of it */
}

int main(int argc, char **argv)
{
	/* Names are taken as UTF-8 whatever the locale, and numbers always have a decimal point. */
	setlocale(LC_CTYPE, "C.UTF-8");

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	const char *first = argv[1];
	if (strcmp(first, SYMBOLIZER_WORKER_ARGUMENT) == 0)
		return symbolizer_worker_main();
	if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0) {
		puts("dwell " DWELL_VERSION);
		return 0;
	}
	if (strcmp(first, "help") == 0 && argc > 2)
		return run_subcommand("dwell", commands, 2, (char *[]){ argv[2], "--help", NULL });
	if (strcmp(first, "help") == 0 || strcmp(first, "--help") == 0 ||
	    strcmp(first, "-h") == 0) {
		print_help(stdout);
		return 0;
	}
	return run_subcommand("dwell", commands, argc - 1, argv + 1);
}
