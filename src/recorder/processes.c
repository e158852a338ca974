#include "recorder/processes.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "recorder/secrets.h"
#include "target/proc.h"

#define MAX_ARGUMENT_BYTES (32 << 10)

static struct watched_process *add_process(struct processes *processes, pid_t pid)
{
	struct watched_process *process = xcalloc(1, sizeof *process);
	process->pid = process->some_tid = pid;
	hmput(processes->by_pid, pid, process);
	return process;
}

void processes_expect_command(struct processes *processes, pid_t pid)
{
	add_process(processes, pid);
}

void processes_deinit(struct processes *processes)
{
	map_each(entry, processes->by_pid)
		free(entry->value);
	hmfree(processes->by_pid);
}

static words_id add_arguments(struct processes *processes, string_id executable,
			      const char *arguments, size_t size, bool cut)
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
	if (cut)
		arrput(words, "...");
	return add_redacted_words(dictionary, words, arrlenu(words));
}

struct map_reading {
	struct symbolizer *symbolizer;
	pid_t pid;
};

static void map_existing(void *context, const struct mapping *mapping)
{
	const struct map_reading *reading = context;
	symbolizer_map(reading->symbolizer, reading->pid, mapping);
}

static void read_mappings(struct processes *processes, const struct watched_process *process)
{
	struct map_reading reading = { processes->symbolizer, process->pid };
	AUTO_ERROR struct error *error =
		proc_each_mapping(process->some_tid, map_existing, &reading);
	if (error && (error->errnum == EACCES || error->errnum == EPERM))
		journal_note(processes->journal, "Some processes have no function names: reading "
						 "another user's mappings needs CAP_SYS_PTRACE.");
}

static void describe_existing(struct processes *processes, const struct watched_process *process,
			      struct process *entry)
{
	AUTO_FREE char *executable = proc_read_link(process->some_tid, "exe");
	entry->executable =
		dictionary_add_string(&processes->journal->dictionary, executable ?: "");
	size_t size = 0;
	AUTO_FREE char *arguments =
		proc_read(process->some_tid, "cmdline", MAX_ARGUMENT_BYTES, &size);
	bool cut = size == MAX_ARGUMENT_BYTES;
	/* A process that sets its title leaves the rest of the room blank. */
	while (size > 1 && !arguments[size - 1] &&
	       (!arguments[size - 2] || arguments[size - 2] == ' '))
		arguments[--size - 1] = '\0';
	entry->argv = add_arguments(processes, entry->executable, arguments, size, cut);
	symbolizer_exec(processes->symbolizer, process->pid);
	read_mappings(processes, process);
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
	const struct process *entries = journal->dictionary.processes;
	pid_t pid = thread->pid, parent_pid = thread->forked_from;
	struct watched_process *process = hmget(processes->by_pid, pid);
	if (process && process->id && entries[process->id].start_ns == thread->process_start_ns) {
		process->threads++;
		return process;
	}

	struct process entry = { .start_ns = thread->process_start_ns,
				 .host = journal->host,
				 .boot = journal->boot,
				 .pid = pid,
				 .ppid = thread->ppid,
				 .ns_pid = thread->ns_pid };
	const struct watched_process *parent = hmget(processes->by_pid, parent_pid);
	bool is_command = process && !process->id;
	if (is_command || (!parent && is_target(processes->options, pid)))
		entry.flags = PROCESS_TARGET;
	if (!is_command) {
		process = add_process(processes, pid);
		process->some_tid = thread->tid;
		if (parent && parent != process) {
			entry.executable = entries[parent->id].executable;
			entry.argv = entries[parent->id].argv;
			symbolizer_fork(processes->symbolizer, parent_pid, pid);
		} else if (!is_gone) {
			describe_existing(processes, process, &entry);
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
	/* Its pid is free once it is reaped, which can be before its last switch. */
	if (hmget(processes->by_pid, process->pid) == process) {
		symbolizer_exit(processes->symbolizer, process->pid);
		(void)hmdel(processes->by_pid, process->pid);
	}
	free(process);
}

void processes_exec_began(struct processes *processes, pid_t pid)
{
	struct watched_process *process = hmget(processes->by_pid, pid);
	if (!process)
		return;
	process->some_tid = pid;
	process->exec_began = true;
	process->exec_path = 0;
	symbolizer_exec(processes->symbolizer, pid);
}

static void set_program(struct processes *processes, const struct watched_process *process,
			const char *arguments, size_t size, bool cut)
{
	struct journal *journal = processes->journal;
	struct process entry = journal->dictionary.processes[process->id];
	entry.executable = process->exec_path;
	entry.argv = add_arguments(processes, entry.executable, arguments, size, cut);
	dictionary_add(&journal->dictionary, TABLE_PROCESS, &entry);
	writer_restate(journal->writer, TABLE_PROCESS, process->id);
}

void processes_mapping(struct processes *processes, pid_t pid, const struct mapping *mapping)
{
	struct watched_process *process = hmget(processes->by_pid, pid);
	if (!process)
		return;
	if (process->exec_began && !process->exec_path && mapping->inode) {
		process->exec_path =
			dictionary_add_string(&processes->journal->dictionary, mapping->path);
		if (process->id)
			set_program(processes, process, "", 0,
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
		read_mappings(processes, entry->value);
}

void processes_exec_ended(struct processes *processes, pid_t pid, const char *arguments,
			  size_t size, bool cut)
{
	struct watched_process *process = hmget(processes->by_pid, pid);
	if (!process || !process->id)
		return;
	if (!process->exec_began)
		processes_exec_began(processes, pid); /* that record was lost */
	process->exec_began = false;
	set_program(processes, process, arguments, size, cut);
}
