/* The watched processes: their entries in the recording, and their address spaces. */
#pragma once
#include "capture/engine.h"
#include "recorder/journal.h"
#include "symbols/symbolizer.h"

struct watched_process {
	process_id id;
	pid_t pid, some_tid;
	size_t threads;
	bool is_uninspected;
	bool lacks_mappings;	/* it was gone before they could be read */
	bool has_parents_title; /* it is a fork, and has not been asked for its own */
	bool exec_began;	/* and has not ended */
	string_id exec_path;	/* the first file that it mapped since */
	uint64_t compacted_in;	/* the last compaction that it was shown to */
};

struct processes {
	struct journal *journal;
	struct symbolizer *symbolizer;
	const struct capture_options *options;
	bool whole_arguments;
	struct {
		pid_t key;
		struct watched_process *value;
	} * by_pid;			      /* stb_ds map */
	struct watched_process **uninspected; /* stb_ds array */
	words_id command_argv;
	uint64_t compactions;
};

/* A launched command maps its program before its first thread is reported. */
void processes_expect_command(struct processes *processes, pid_t pid, words_id argv);
void processes_deinit(struct processes *processes);

/* The process stays until each thread that joined has left. */
struct watched_process *processes_join(struct processes *processes,
				       const struct thread_identity *thread, bool is_gone);
void processes_leave(struct processes *processes, struct watched_process *process);

/*
 * Reads from /proc what those that have joined are running, many at once. It is due before one of
 * their stacks is submitted.
 */
void processes_settle(struct processes *processes);

/* A server's workers write their role over their arguments. Each fork is read once, a while on. */
void processes_read_titles(struct processes *processes, uint64_t now_ns);

/* As in struct capture_sink. Processes that are not watched are ignored. */
void processes_exec_began(struct processes *processes, pid_t pid);
void processes_mapping(struct processes *processes, pid_t pid, const struct mapping *mapping);
void processes_mappings_lost(struct processes *processes);
void processes_exec_ended(struct processes *processes, pid_t pid, const char *arguments,
			  size_t size, bool cut);

void processes_compact(struct processes *processes, struct compaction *compaction);
/* After that, for each process that a thread has: one whose pid is in use again is not listed. */
void processes_compact_one(struct processes *processes, struct watched_process *process,
			   struct compaction *compaction);
