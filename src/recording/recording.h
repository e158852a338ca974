/*
 * Reads a recording: one that is finished, in progress, cut short or damaged.
 *
 * Events stream from the file, so memory follows the dictionary and not the length.
 */
#pragma once
#include "base/error.h"
#include "recording/events.h"

/* One of the recordings that a file was merged from. Any other file is its own one member. */
struct member {
	uint32_t number;
	string_id host;
	uint64_t offset; /* of its first chunk */
};

struct recording {
	struct dictionary dictionary; /* whole once open; replays leave it as it is */
	struct chunk first_chunk;     /* of a merged one, as far as it holds for all members */
	struct member *members;	      /* stb_ds array */
	bool has_many_hosts;
	bool has_tasks;
	bool has_any_requests;	   /* a member has HAS_REQUESTS */
	uint32_t capabilities;	   /* enum capability: those that all its members have */
	uint64_t start_ns, end_ns; /* the first chunk's start; the last checkpoint */
	uint64_t lateness_ns; /* the most by which a sample ends before a checkpoint that it follows
			       */
	uint64_t file_bytes;

	bool complete;		/* it has its closing, and nothing is damaged */
	bool in_progress;	/* a recorder holds it */
	uint64_t damaged_bytes; /* skipped as unreadable; a cut last block does not count */
	struct closing closing;
	string_id *notes;	      /* stb_ds array, without repeats */
	struct counter *counters;     /* stb_ds array, one for each name, in the order asked for */
	struct condition *conditions; /* stb_ds map: the latest of each key */
	uint64_t steal_ns, lost_threads, missed_turns;

	stack_id *folded; /* from fold_stacks(); NULL if replays give stacks as they are */

	struct recording_source *source;
};

static inline bool recording_has(const struct recording *recording, enum capability capability)
{
	return recording->capabilities & capability;
}

/* Fails for a file that is empty, foreign, too new, or has nothing readable. */
MUST_CHECK struct error *recording_open(const char *path, struct recording **result);
/*
 * The same, but it may pass over chunks that ended more than last_ns before the recording does.
 * Their events, entries and damage are then missing; times and sums are those of the whole file.
 */
MUST_CHECK struct error *recording_open_tail(const char *path, uint64_t last_ns,
					     struct recording **result);
/* One member, as a recording of its own, from its offset to member_end(). */
MUST_CHECK struct error *recording_open_member(const char *path, uint64_t offset, uint64_t end,
					       struct recording **result);
uint64_t member_end(const struct recording *recording, size_t index);
/* Takes over the descriptor. `name` is for messages. */
MUST_CHECK struct error *recording_open_fd(int fd, const char *name, struct recording **result);
/* Accepts NULL. */
void recording_close(struct recording *recording);

static inline void recording_cleanup(struct recording **recording)
{
	recording_close(*recording);
}

/*
 * Visits the events that the file had when it was opened, with what it leaves implied spelt out:
 *
 * - A thread's spans come in order and do not overlap. They leave gaps only where the file is
 *   damaged, and reach end_ns unless the thread was gone by then.
 * - Stacks are without an interpreter's machinery: see folding.h.
 * - Each wait comes once. One that never ended has SAMPLE_OPEN, and lasts as far as is known.
 *
 * A thread's turns are in order, but samples in none. Spans and samples may reach outside start_ns
 * and end_ns. Every number refers to an entry, every enum is in range, and no time or length
 * exceeds 2^61.
 */
MUST_CHECK struct error *recording_replay(struct recording *recording, event_visitor *visit,
					  void *context);
/* The same, but quicker, since it may leave out the turns. */
MUST_CHECK struct error *recording_skim(struct recording *recording, event_visitor *visit,
					void *context);
/* From now on, replays leave the machinery in. */
void recording_unfold(struct recording *recording);
/* Visits them just as they were written. */
MUST_CHECK struct error *recording_decode(struct recording *recording, event_visitor *visit,
					  void *context);
