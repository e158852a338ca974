/* The tables that split time by state: threads, processes, commands and functions. */
#include "analysis/profile/functions.h"
#include "analysis/profile/processes.h"
#include "base/containers.h"
#include "render/reports/tables.h"
#include "render/text/stripped.h"

#define STATE_KEYS "running_s,runnable_s,blocked_s,estimated"
#define STATE_COLUMNS                                                                              \
	NUMBER_COLUMN("running_s", "RUNNING"), NUMBER_COLUMN("runnable_s", "RUNNABLE"),            \
		NUMBER_COLUMN("blocked_s", "BLOCKED")

static void put_states(struct table *table, const char *total_key, const struct profile *profile,
		       const struct times *times)
{
	static const char *const keys[STATE_COUNT] = { "running_s", "runnable_s", "blocked_s" };
	put_time(table, total_key, times, times_total_ns(&profile->times));
	for (int state = 0; state < STATE_COUNT; state++)
		if (mask_takes(profile->filter->states, state) || !table_is_for_people(table))
			table_time(table, keys[state], times->state_ns[state], 0);
}

/* With the id that its container knows it by, if that is another. */
static void put_ids(struct table *table, uint32_t id, uint32_t in_namespace)
{
	if (in_namespace && in_namespace != id)
		table_text(table, "ids", INK_FAINT, "%u (%u)", id, in_namespace);
	else if (table_is_for_people(table))
		table_id(table, "ids", id);
}

static void fill_threads(struct table *table, const struct report *report)
{
	const struct profile *profile = report->profile;
	add_count_columns(table, profile);
	add_host_column(table, profile);
	array_each(thread, profile->threads) {
		if (!table_row(table))
			continue;
		const struct thread *entry = &profile->dictionary->threads[thread->id];
		put_thread(table, "name", profile, thread->id);
		put_host(table, profile, thread_process(profile, thread->id));
		table_id(table, "ns_pid", thread_process(profile, thread->id)->ns_pid);
		table_id(table, "ns_tid", entry->ns_tid);
		put_ids(table, entry->tid, entry->ns_tid);
		put_states(table, "wall_s", profile, &thread->times);
		table_count(table, "switches", thread->switches);
		table_count(table, "preemptions", thread->preemptions);
		put_counts(table, profile, (struct count_scope){ .thread = thread->id });
	}
}

const struct report_table threads_table = {
	fill_threads,
	.layout.title = "Threads, busiest first",
	.layout.columns = { NUMBER_COLUMN("ids", "TID"), NUMBER_COLUMN("wall_s", "TOTAL"),
			    STATE_COLUMNS, NUMBER_COLUMN("switches", "SWITCHES"),
			    NAME_COLUMN("name", "THREAD"), NAME_COLUMN("host", "HOST") },
	.layout.csv = "pid,tid,name,wall_s," STATE_KEYS ",switches,preemptions,ns_pid,ns_tid",
};

static void fill_processes(struct table *table, const struct report *report)
{
	const struct profile *profile = report->profile;
	const struct dictionary *dictionary = profile->dictionary;
	add_count_columns(table, profile);
	add_host_column(table, profile);
	AUTO_ARRAY struct process_row *rows = profile_processes(profile);
	array_each(row, rows) {
		if (!table_row(table))
			continue;
		const struct process *process = &dictionary->processes[row->id];
		AUTO_FREE char *label = process_label(dictionary, row->id);
		table_id(table, "pid", process->pid);
		put_host(table, profile, process);
		table_id(table, "ns_pid", process->ns_pid);
		put_ids(table, process->pid, process->ns_pid);
		table_json(table, "ppid", process->pid ? json_integer(process->ppid) : json_null());
		put_string(table, "executable", dictionary, process->executable);
		table_list(table, "argv", json_words(dictionary, process->argv), " ");
		table_text(table, "label", INK_PLAIN, "%s", label);
		table_time(table, "start_s", row->first_ns - profile->recording->start_ns, 0);
		table_time(table, "end_s", row->last_ns - profile->recording->start_ns, 0);
		table_count(table, "threads", row->threads);
		put_states(table, "wall_s", profile, &row->times);
		put_counts(table, profile, (struct count_scope){ .process = row->id });
	}
}

const struct report_table processes_table = {
	fill_processes,
	.layout.title = "Processes, busiest first",
	.layout.columns = { NUMBER_COLUMN("ids", "PID"), NUMBER_COLUMN("wall_s", "TOTAL"),
			    STATE_COLUMNS, NAME_COLUMN("label", "COMMAND"),
			    NAME_COLUMN("host", "HOST") },
	.layout.csv = "pid,ppid,argv,start_s,end_s,threads,wall_s," STATE_KEYS ",ns_pid",
};

static void fill_commands(struct table *table, const struct report *report)
{
	const struct profile *profile = report->profile;
	AUTO_ARRAY struct command_row *rows = profile_commands(profile);
	array_each(row, rows) {
		if (!table_row(table))
			continue;
		AUTO_FREE char *name = command_name(profile->dictionary, row->main_thread);
		AUTO_FREE char *label = describe_runs(
			&table->screen, counts_threads(profile) * row->processes, name);
		table_name(table, "command", name);
		table_text(table, "label", INK_PLAIN, "%s", label);
		table_json(table, "processes",
			   counts_threads(profile) ? json_integer(row->processes) : json_null());
		put_states(table, "wall_s", profile, &row->times);
	}
}

const struct report_table commands_table = {
	fill_commands,
	.layout.title = "Commands, longest first",
	.layout.columns = { NUMBER_COLUMN("share", "SHARE"), NUMBER_COLUMN("wall_s", "TOTAL"),
			    STATE_COLUMNS, NAME_COLUMN("label", "COMMAND") },
	.layout.csv = "command,processes,wall_s," STATE_KEYS,
};

/* Frees the rows. People see function 0 as `for_none`; a flat profile has none, but self times. */
static void put_function_rows(struct table *table, const struct profile *profile,
			      struct function_row *rows, const char *for_none)
{
	array_each(row, rows) {
		if (!table_row(table))
			continue;
		AUTO_FREE char *name =
			(table_is_for_people(table) ? function_as_run : function_name)(
				profile->dictionary, row->function);
		table_name(table, "name", row->function ? name : NULL);
		if (!for_none)
			table_time(table, "self_s", row->self_ns, 0);
		else if (!row->function)
			table_text(table, "name", INK_PLAIN, "%s", for_none);
		put_states(table, "total_s", profile, &row->times);
	}
	arrfree(rows);
}

struct function_row *list_functions(struct table *table, const struct profile *profile)
{
	struct function_row *rows = profile_functions(profile);
	if (table_is_for_people(table))
		table->left_out =
			keep_telling_functions(profile, rows, table->limit) - arrlenu(rows);
	return rows;
}

static void fill_functions(struct table *table, const struct report *report)
{
	put_function_rows(table, report->profile, list_functions(table, report->profile), NULL);
}

static void fill_callers(struct table *table, const struct report *report)
{
	put_function_rows(table, report->profile, profile_callers(report->profile), "[root]");
}

static void fill_callees(struct table *table, const struct report *report)
{
	put_function_rows(table, report->profile, profile_callees(report->profile), "[self]");
}

const struct report_table functions_table = {
	fill_functions,
	.layout.title = "Functions",
	.layout.columns = { NUMBER_COLUMN("share", "SHARE"), NUMBER_COLUMN("total_s", "TOTAL"),
			    NUMBER_COLUMN("self_s", "SELF"), STATE_COLUMNS,
			    NAME_COLUMN("name", "FUNCTION") },
	.layout.csv = "name,self_s,total_s," STATE_KEYS,
};

#define NEIGHBOUR_COLUMNS                                                                          \
	NUMBER_COLUMN("share", "SHARE"), NUMBER_COLUMN("total_s", "TIME"), STATE_COLUMNS,          \
		NAME_COLUMN("name", "FUNCTION")

const struct report_table callers_table = { fill_callers, .layout.title = "Callers",
					    .layout.columns = { NEIGHBOUR_COLUMNS } };
const struct report_table callees_table = { fill_callees, .layout.title = "Callees",
					    .layout.columns = { NEIGHBOUR_COLUMNS } };
