/* Holds samples until the symbolizer has named their stacks, and then writes them. */
#pragma once
#include <sys/queue.h>

#include "recorder/safepoints.h"
#include "recorder/threads.h"
#include "recorder/wait_kind.h"
#include "runtimes/reader.h"

struct samples {
	struct journal *journal;
	struct threads *threads;
	const struct requests *requests;
	struct symbolizer *symbolizer;
	struct kind_finder kinds;

	/* In the order of the events, as the symbolizer answers. */
	STAILQ_HEAD(, queued) queue;
	/* stb_ds map: each thread's waits that were written while open, and its last waker. */
	struct open_waits {
		thread_id key;
		struct sample by_state[STATE_COUNT];
		struct waker waker;
		uint64_t woken_wait;
		string_id waker_name;
		/* Of an open wait, where not all of it could be stored. */
		struct doubtful_path {
			char *whole;
			size_t trusted_bytes;
			uint64_t wait;
			pid_t pid;
		} doubtful_path;
	} * open;
	struct safepoints safepoints;
	stack_id recent_calls[8192]; /* guesses, by a hash of the callers and the leaf */
	bool whole_paths;	     /* also those that lead to no file */
	bool awaits_jitdumps;
	uint64_t written;
};

void samples_init(struct samples *samples, struct journal *journal, struct threads *threads);
void samples_deinit(struct samples *samples);

/* As in struct capture_sink. */
void samples_add(struct samples *samples, const struct capture_sample *sample);
void samples_add_waker(struct samples *samples, const struct capture_waker *waker);
const struct runtime_notes *samples_walk_runtime(struct samples *samples, uint64_t thread_key,
						 const struct wait_facts *wait);
/* Borrows the name. */
void samples_add_hit(struct samples *samples, const char *counter, const struct capture_hit *hit);
void samples_change_wait(struct samples *samples, uint64_t thread_key,
			 const struct drawn_time *time);
void samples_forget_thread(struct samples *samples, thread_id thread);

struct read_thread samples_ids_of(const struct samples *samples,
				  const struct watched_thread *thread);
/* See struct parked_task; the weight is that of one. If it `waits`, a full backlog loses nothing.
 */
void samples_add_task(struct samples *samples, const struct watched_thread *thread,
		      const struct polled_task *task, uint64_t time_ns, uint64_t weight_ns,
		      bool waits);

/* As in struct symbolizer_sink. */
frame_id samples_add_symbol(struct samples *samples, const struct symbol *symbol);
void samples_take_stack(struct samples *samples, const struct named_stack *stack);
void samples_take_thread_name(struct samples *samples, uint32_t ns_tid, const char *name);

/* Repeats the thread's open wait in a new chunk. */
void samples_restate(struct samples *samples, const struct watched_thread *thread);
/* Forgets the waits of threads that are neither queued nor kept already. */
void samples_compact(struct samples *samples, struct compaction *compaction);
