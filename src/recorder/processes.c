#include "recorder/processes.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "recorder/secrets.h"
#include "target/inspection.h"
#include "target/proc.h"

#define TITLE_DELAY_NS (150 * NS_PER_MS)
#define MOST_ANCESTORS 8

static struct watched_process *add_process(struct processes *processes, pid_t pid)
{
	struct watched_process *process = xcalloc(1, sizeof *process);
	process->pid = process->some_tid = pid;
	hmput(processes->by_pid, pid, process);
	return process;
}

void processes_expect_command(struct processes *processes, pid_t pid, words_id argv)
{
	add_process(processes, pid);
	symbolizer_identify(processes->symbolizer, pid, pid, 0);
	processes->command_argv = argv;
}

void processes_deinit(struct processes *processes)
{
	map_each(entry, processes->by_pid)
		free(entry->value);
	hmfree(processes->by_pid);
	arrfree(processes->uninspected);
}

/* A brief process may be gone by now. It most likely ran in the folder of an ancestor. */
static pid_t nearest_living(struct processes *processes, const struct watched_process *process)
{
	for (int step = 0; process && process->id && step < MOST_ANCESTORS; step++) {
		AUTO_FREE char *folder = proc_read_link(process->some_tid, "cwd");
		if (folder)
			return process->some_tid;
		pid_t parent = processes->journal->dictionary.processes[process->id].ppid;
		process = hmget(processes->by_pid, parent);
	}
	return 0;
}

static words_id add_arguments(struct processes *processes, const struct watched_process *process,
			      string_id executable, const char *arguments, size_t size, bool cut)
{
	struct dictionary *dictionary = &processes->journal->dictionary;
	/* A process can write anything over its first argument, so that does not stand in. */
	if (!processes->options->arguments || !size)
		return executable ? dictionary_add_word(dictionary, 0,
							dictionary_text(dictionary, executable))
				  : 0;

	AUTO_FREE char *copy = memcpy(xcalloc(size + 1, 1), arguments, size);
	AUTO_ARRAY const char **words = NULL;
	for (const char *word = copy; word < copy + size; word += strlen(word) + 1)
		arrput(words, word);
	size_t count = arrlenu(words);
	words_id list = processes->whole_arguments
				? add_whole_words(dictionary, words, count)
				: add_redacted_words(dictionary, words, count,
						     nearest_living(processes, process));
	return cut ? dictionary_add_word(dictionary, list, "...") : list;
}

static void describe(struct processes *processes, const struct watched_process *process,
		     string_id executable, const char *arguments, size_t size, bool cut)
{
	struct journal *journal = processes->journal;
	struct process entry = journal->dictionary.processes[process->id];
	entry.executable = executable;
	entry.argv = add_arguments(processes, process, executable, arguments, size, cut);
	dictionary_add(&journal->dictionary, TABLE_PROCESS, &entry);
	writer_restate(journal->writer, TABLE_PROCESS, process->id);
}

static void inspect_later(struct processes *processes, struct watched_process *process)
{
	if (!process->is_uninspected)
		arrput(processes->uninspected, process);
	process->is_uninspected = true;
}

void processes_settle(struct processes *processes)
{
	struct journal *journal = processes->journal;
	AUTO_ARRAY struct watched_process **waiting = TAKE(processes->uninspected);
	AUTO_ARRAY struct inspection *inspections = NULL;
	array_each(process, waiting)
		arrput(inspections, (struct inspection){ .tid = (*process)->some_tid });
	if (inspections)
		inspect_processes(inspections, arrlenu(inspections), processes->options->workers);

	array_each(found, inspections) {
		struct watched_process *process = waiting[found - inspections];
		process->is_uninspected = false;
		process->lacks_mappings = !arrlen(found->mappings);
		if (process->id && (found->executable || found->argument_bytes))
			describe(processes, process,
				 dictionary_add_string(&journal->dictionary,
						       found->executable ?: ""),
				 found->arguments, found->argument_bytes, found->are_arguments_cut);
		array_each(mapping, found->mappings)
			symbolizer_map(processes->symbolizer, process->pid, mapping);
		if (found->errnum == EACCES || found->errnum == EPERM)
			journal_note(
				journal,
				"Some processes have no function names: they are another user's, "
				"or "
				"have privileges. Reading their mappings needs CAP_SYS_PTRACE.");
		inspection_deinit(found);
	}
}

void processes_read_titles(struct processes *processes, uint64_t now_ns)
{
	map_each(each, processes->by_pid) {
		struct watched_process *process = each->value;
		const struct process *entry =
			&processes->journal->dictionary.processes[process->id];
		if (!process->has_parents_title || entry->start_ns + TITLE_DELAY_NS > now_ns ||
		    !processes->options->arguments)
			continue;
		process->has_parents_title = false;
		size_t size;
		bool is_cut;
		AUTO_FREE char *arguments = proc_read_arguments(process->some_tid, &size, &is_cut);
		while (size > 1 && !arguments[size - 2]) /* a title is padded with NULs */
			size--;
		if (size > 1)
			describe(processes, process, entry->executable, arguments, size, is_cut);
	}
}

/* For an event that changes what it runs, and so must come after the inspection. */
static struct watched_process *find_settled(struct processes *processes, pid_t pid)
{
	struct watched_process *process = hmget(processes->by_pid, pid);
	if (process && process->is_uninspected)
		processes_settle(processes);
	return process;
}

static bool is_target(const struct capture_options *options, pid_t pid)
{
	for (size_t i = 0; i < options->pid_count; i++)
		if (options->pids[i] == pid)
			return true;
	return false;
}

struct watched_process *processes_join(struct processes *processes,
				       const struct thread_identity *thread, bool is_gone)
{
	struct journal *journal = processes->journal;
	pid_t pid = thread->pid, parent_pid = thread->forked_from;
	struct watched_process *process = hmget(processes->by_pid, pid);
	if (process && process->id &&
	    journal->dictionary.processes[process->id].start_ns == thread->process_start_ns) {
		process->threads++;
		return process;
	}

	struct process entry = { .start_ns = thread->process_start_ns,
				 .host = journal->host,
				 .boot = journal->boot,
				 .pid = pid,
				 .ppid = thread->ppid,
				 .ns_pid = thread->ns_pid };
	const struct watched_process *parent = find_settled(processes, parent_pid);
	const struct process *entries = journal->dictionary.processes;
	bool is_command = process && !process->id;
	if (is_command || (!parent && is_target(processes->options, pid)))
		entry.flags = PROCESS_TARGET;
	if (is_command) {
		entry.argv = processes->command_argv;
	} else {
		process = add_process(processes, pid);
		process->some_tid = thread->tid;
		/* The middle process of a double fork may have nothing to hand down. */
		if (parent && parent != process && (!parent->lacks_mappings || is_gone)) {
			process->lacks_mappings = parent->lacks_mappings;
			entry.executable = entries[parent->id].executable;
			entry.argv = entries[parent->id].argv;
			process->has_parents_title = true;
			symbolizer_fork(processes->symbolizer, parent_pid, pid);
		} else if (!is_gone) {
			symbolizer_exec(processes->symbolizer, pid);
			inspect_later(processes, process);
		} else {
			process->lacks_mappings = true;
		}
	}
	int64_t known = dictionary_find(&journal->dictionary, TABLE_PROCESS, &entry);
	if (is_gone && known > 0)
		entry = journal->dictionary.processes[known];
	symbolizer_identify(processes->symbolizer, pid, thread->ns_pid, thread->process_start_ns);
	process->id = dictionary_add(&journal->dictionary, TABLE_PROCESS, &entry);
	process->threads = 1;
	return process;
}

void processes_leave(struct processes *processes, struct watched_process *process)
{
	if (--process->threads)
		return;
	if (process->is_uninspected)
		processes_settle(processes);
	/* Its pid is free once it is reaped, which can be before its last switch. */
	if (hmget(processes->by_pid, process->pid) == process) {
		symbolizer_exit(processes->symbolizer, process->pid);
		map_remove(processes->by_pid, process->pid);
	}
	free(process);
}

void processes_exec_began(struct processes *processes, pid_t pid)
{
	struct watched_process *process = find_settled(processes, pid);
	if (!process)
		return;
	process->some_tid = pid;
	process->exec_began = true;
	process->lacks_mappings = false;
	process->has_parents_title = false;
	process->exec_path = 0;
	symbolizer_exec(processes->symbolizer, pid);
}

void processes_mapping(struct processes *processes, pid_t pid, const struct mapping *mapping)
{
	struct watched_process *process = find_settled(processes, pid);
	if (!process)
		return;
	if (process->exec_began && !process->exec_path && mapping->inode) {
		process->exec_path =
			dictionary_add_string(&processes->journal->dictionary, mapping->path);
		if (process->id)
			describe(processes, process, process->exec_path, "", 0,
				 false); /* the arguments may never come */
	}
	symbolizer_map(processes->symbolizer, pid, mapping);
}

void processes_mappings_lost(struct processes *processes)
{
	journal_note(processes->journal,
		     "dwell fell behind, and missed some programs and libraries "
		     "being loaded. Short-lived ones may lack function names.");
	map_each(entry, processes->by_pid)
		inspect_later(processes, entry->value);
}

void processes_exec_ended(struct processes *processes, pid_t pid, const char *arguments,
			  size_t size, bool cut)
{
	struct watched_process *process = find_settled(processes, pid);
	if (!process || !process->id)
		return;
	if (!process->exec_began)
		processes_exec_began(processes, pid); /* that record was lost */
	process->exec_began = false;
	describe(processes, process, process->exec_path, arguments, size, cut);
}

void processes_compact_one(struct processes *processes, struct watched_process *process,
			   struct compaction *compaction)
{
	if (process->compacted_in == processes->compactions)
		return;
	process->compacted_in = processes->compactions;
	compaction_keep(compaction, TABLE_PROCESS, &process->id);
	compaction_keep(compaction, TABLE_STRING, &process->exec_path);
}

void processes_compact(struct processes *processes, struct compaction *compaction)
{
	processes->compactions++;
	compaction_keep(compaction, TABLE_WORDS, &processes->command_argv);
	map_each(entry, processes->by_pid)
		processes_compact_one(processes, entry->value, compaction);
}
