/* Time by process. */
#pragma once
#include "analysis/profile/profile.h"

struct process_row {
	process_id id;
	struct times times;
	uint32_t threads;
	uint64_t first_ns, last_ns;
};

/* An stb_ds array for the caller to free, busiest first. */
struct process_row *sum_processes(const struct profile *profile,
				  const struct thread_profile *threads, size_t thread_count);
struct process_row *profile_processes(const struct profile *profile);

/* The processes whose main threads have one name, which the kernel takes from the command. */
struct command_row {
	thread_id main_thread; /* of one of them */
	struct times times;
	uint32_t processes;
};

/* An stb_ds array for the caller to free, longest first. */
struct command_row *profile_commands(const struct profile *profile);
/* An array by process_id, for the caller to free. Failing a main thread, it has another. */
thread_id *find_main_threads(const struct dictionary *dictionary);

/* "" unless the recording is of several hosts. */
const char *process_host(const struct profile *profile, const struct process *process);

/* These return text for the caller to free. */
char *join_words(const struct dictionary *dictionary, words_id words);
/* A short command line as it is; of a long one, the program and the file that it works on. */
char *process_label(const struct dictionary *dictionary, process_id id);
/* The program as it was typed; NULL if the thread is called otherwise, as after a script. */
char *name_run_by(const struct dictionary *dictionary, thread_id main_thread);
/* That, or else the thread's name. */
char *command_name(const struct dictionary *dictionary, thread_id main_thread);
