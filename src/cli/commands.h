/* The subcommands. Each gets "dwell NAME" as argv[0], and returns the exit status. */
#pragma once

enum exit_status {
	EXIT_USAGE = 2,
	EXIT_THRESHOLD = 3, /* of `diff --fail-above` */
	/* `record` leaves the low numbers to the command that it runs. */
	EXIT_RECORD_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_BY_SIGINT = -1, /* see final_status() */
};

/*
 * The status to exit with. For EXIT_BY_SIGINT dwell dies of that signal instead, since a shell ends
 * its loop or script after Ctrl-C only if the program that it waited for did so.
 */
int final_status(int status);

int record_main(int argc, char **argv);
int stop_main(int argc, char **argv);
int report_main(int argc, char **argv);
int why_main(int argc, char **argv);
int requests_main(int argc, char **argv);
int stacks_main(int argc, char **argv);
int top_main(int argc, char **argv);
int view_main(int argc, char **argv);
int export_main(int argc, char **argv);
int sweep_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int symbolize_main(int argc, char **argv);
int merge_main(int argc, char **argv);
int push_main(int argc, char **argv);
int fleet_main(int argc, char **argv);
int fleet_init_main(int argc, char **argv);
int fleet_list_main(int argc, char **argv);
int fleet_pull_main(int argc, char **argv);
int events_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
