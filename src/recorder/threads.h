/* The watched threads. Turns their running totals into the recording's spans. */
#pragma once
#include "recorder/processes.h"

struct watched_thread {
	uint64_t key; /* the engine's */
	thread_id id;
	struct watched_process *process;

	/* What the recording says so far. */
	uint64_t until_ns;
	enum thread_state state;
	struct totals written;

	struct totals dropped; /* samples that were lost on this side of the engine */
};

struct threads {
	struct journal *journal;
	struct processes *processes;
	struct watched_thread *by_key; /* stb_ds map */
	/* By key. A thread's last act may be to wake another, which gets its turn only later. */
	struct departed_thread {
		uint64_t key;
		thread_id id;
	} departed[4096];
	uint64_t lost_samples, running_ns;
	uint64_t missed_turns; /* since the last checkpoint */
	uint64_t last_exit_ns;
};

void threads_deinit(struct threads *threads);

/* NULL if it is not watched. The pointer lasts until the next report. */
struct watched_thread *threads_find(struct threads *threads, uint64_t key);
/* Also of one that has only just exited. 0 if it is not known. */
thread_id threads_id_of(struct threads *threads, uint64_t key);
void threads_report(struct threads *threads, const struct thread_report *report);
void threads_add_turn(struct threads *threads, const struct observed_turn *observed);
/* Ends a thread's account where it stands. */
void threads_abandon(struct threads *threads, uint64_t key);
/* Counts a sample as lost, in the thread's next span. */
void thread_drop_sample(struct watched_thread *thread, const struct drawn_time *time);
/* Opens the thread's account in a new chunk. */
void threads_restate(struct threads *threads, struct watched_thread *thread);

void threads_compact_living(struct threads *threads, struct compaction *compaction);
void threads_compact_departed(struct threads *threads, struct compaction *compaction);

/* Takes the name that a runtime has for the thread, if that is too long for the kernel. */
void threads_complete_name(struct threads *threads, thread_id id, const char *full);
