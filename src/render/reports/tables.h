/*
 * The report's tables, and the cells that they share with those of other commands. To add a table,
 * define a struct report_table, and list it in report.c.
 */
#pragma once
#include "analysis/profile/counters.h"
#include "analysis/profile/waits.h"
#include "render/table/table.h"
#include "render/text/phrases.h"

enum report_key {
	REPORT_OVERVIEW, /* in CSV, that of functions */
	REPORT_BY_THREAD,
	REPORT_BY_PROCESS,
	REPORT_BY_FUNCTION,
	REPORT_BY_STACK,
	REPORT_BY_KIND,
	REPORT_BY_OBJECT,
	REPORT_BY_COMMAND,
	REPORT_BY_TASK,
	REPORT_KEY_COUNT,
};

/* What tables are made from. */
struct report {
	const struct profile *profile;
	enum table_format format;
	enum report_key key; /* JSON has all tables, whatever this is */
	size_t limit;	     /* of the rows in a table */
	/* Either may be NULL. In text and CSV, one that is not takes the place of the time's
	 * tables. */
	const struct longest *longest;
	const struct attribution *event;
	const struct row *tasks; /* from profile_tasks() */
	const char *file;	 /* what another command needs to find the recording */

	struct report_names *names; /* for render_report() to set */
};

struct report_table {
	void (*fill)(struct table *table, const struct report *report);
	struct layout layout;
};

/* In text or CSV. */
void print_table(const struct screen *screen, const struct report *report,
		 const struct report_table *table);
/* As a member of a JSON object, or as null if `table` is NULL. */
void put_table(struct table *outer, const char *key, const struct report *report,
	       const struct report_table *table);

/* threads.c */
extern const struct report_table threads_table, processes_table, commands_table, functions_table,
	callers_table, callees_table;
/* The flat profile, as an stb_ds array; for people, thinned out to the table's limit. */
struct function_row *list_functions(struct table *table, const struct profile *profile);

/* waits.c */
extern const struct report_table kinds_table, objects_table, paths_table, waits_table,
	longest_table;
/* Says so if the lengths in those are rough. */
void explain_lengths(const struct screen *screen, const struct report *report);
/* The same, after a word on the longest waits that were left out. */
void explain_longest(const struct screen *screen, const struct report *report);
/* The paths without their waits' lengths, and with those of idle threads apart. */
void print_brief_paths(const struct screen *screen, const struct report *report);

/* scripts.c */
extern const struct report_table tasks_table;
void explain_tasks(const struct screen *screen, const struct report *report);
/* The first of the tasks, and the time in imports and the collector, where there is any. */
/* Goroutines come before threads, unless the program mostly computes. Returns whether they did. */
bool print_leading_tasks(const struct screen *screen, const struct profile *profile,
			 const struct row *tasks, bool is_server);
void print_script_findings(const struct screen *screen, const struct profile *profile,
			   const struct row *tasks);

/* counters.c. For people, nothing is printed of a recording without counters. */
extern const struct report_table counters_table, metrics_table;
void print_count_totals(const struct screen *screen, const struct report *report);
/* A column for each counter and metric, in as many tables as the screen's width takes. */
void print_thread_counts(const struct screen *screen, const struct report *report);
void print_process_counts(const struct screen *screen, const struct report *report);
/* Only CSV takes them. */
void add_count_columns(struct table *table, const struct profile *profile);
/* The groups "counters", "counter_marks" and "metrics" of a thread or process. */
void put_counts(struct table *table, const struct profile *profile, struct count_scope scope);
void put_amount(struct table *table, const char *key, const struct recording *recording,
		counter_id counter, struct amount amount);
void put_marks(struct table *table, const char *key, struct amount amount);
/* The notes on one counter's whole total, after an empty line if there are any. */
void print_notes_on(const struct screen *screen, const struct counts *counts, counter_id counter);

/* events.c */
void print_event(const struct screen *screen, const struct report *report);
/* Of the first counter that has stacks to show; or null. */
void put_event(struct table *document, const struct report *report);

/* cells.c. The comments give the keys that each puts. */

/* Keeps each function's name for programs, as stacks repeat them many times over. */
struct report_names {
	json_t **of_functions; /* stb_ds array, by function_id */
};
void report_names_deinit(struct report_names *names);

/* Missing if the id is 0. */
void put_string(struct table *table, const char *key, const struct dictionary *dictionary,
		string_id id);
/* `key` and estimated; for people, share. */
void put_time(struct table *table, const char *key, const struct times *times, double whole_ns);
/* kind, and state before it if `with_state`; for people, activity. */
void put_activity(struct table *table, enum thread_state state, enum wait_kind kind,
		  bool with_state);
/* pid, tid, and the name under `key`. */
void put_thread(struct table *table, const char *key, const struct profile *profile, thread_id id);
/* host, only in a merged recording. CSV needs add_host_column() first. */
void put_host(struct table *table, const struct profile *profile, const struct process *process);
void add_host_column(struct table *table, const struct profile *profile);
/* function, and file and line; for people, location in place of those two. */
void put_line(struct table *table, const struct profile *profile, const struct row *row);
/* stack: the functions, root first. Frees their stb_ds array. */
void put_functions(struct table *table, const struct report *report, function_id *functions);
/* A row's line and stack. */
void put_site(struct table *table, const struct report *report, const struct row *row);
/* type, pid, tid, thread and stack. */
void put_waker(struct table *table, const struct report *report, const struct waker *waker);
/* Those as the group "waker", which is null for WAKER_UNKNOWN. */
void put_waker_group(struct table *table, const struct report *report, const struct waker *waker);
/* count. */
void put_wait_count(struct table *table, const struct row *row);
/* median_s, p99_s, longest_s and partial_count. The row needs its shares. */
void put_lengths(struct table *table, const struct profile *profile, const struct row *row);
