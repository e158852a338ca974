/* The threads of a dump, grouped by what they were doing. */
#pragma once
#include "recording/dump.h"

struct group_object {
	struct awaited key;
	size_t threads;
};

struct group {
	struct activity activity;
	uint32_t *threads;	 /* stb_ds array: indexes of dump.threads, in rising order */
	struct awaited *awaited; /* stb_ds array: for each of those, what it was most often seen
				    waiting for */
	struct group_object
		*objects;   /* stb_ds array: all that are known, those of the most threads first */
	uint64_t samples;   /* summed over its threads and the rounds */
	size_t never_moved; /* how many of its threads */
	bool has_main_thread;
};

/*
 * An stb_ds array, with what may be the trouble first: running, runnable, uninterruptible, on a
 * lock, the main thread. The other waits follow, those of the fewest threads first.
 */
struct group *group_dump(const struct dump *dump);
void groups_deinit(struct group **groups);

/* How the activity's stack ends. */
enum stack_end activity_end(const struct dump *dump, const struct activity *activity);
/* False if it ended early, or if any thread's stack could not be taken at all. */
bool dump_is_complete(const struct dump *dump);
