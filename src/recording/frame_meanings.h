/* The one table of what a function on a blocked thread's stack says about its wait. */
#pragma once
#include "recording/events.h"

/* In place of a kind: a futex, of which nothing more is known yet. */
#define FUTEX KIND_COUNT
/* Likewise, a task that is parked. */
#define PARKED (KIND_COUNT + 1)
/* Likewise, any wait: such a row gives its purpose, when the recording is read. */
#define ANY_WAIT (KIND_COUNT + 2)

/* The objects of a wait for an operation of the JVM's, until that has been seen. */
#define SAFEPOINT "safepoint"
#define HEAP_LOCK "the heap's lock"

/* Where behaviour cannot tell, as when a thread waits in one place throughout. */
enum purpose {
	PURPOSE_UNKNOWN,
	NEW_WORK,    /* the wait is idle */
	OWN_WORK,    /* it never is */
	EITHER_WORK, /* whatever its callers say */
};

struct frame_meaning {
	/* Extended patterns of fnmatch(). The place is a script's file, or else the binary. */
	const char *function, *place;
	uint8_t seeming, meant; /* a wait that seems to be of one kind is really of the other */
	/* It counts only as an interpreter's machinery that calls the C library itself. */
	bool is_calling_machinery;
	bool is_caller; /* likewise, of any code: what it calls in turn may wait for other things */
	uint8_t purpose;	  /* enum purpose */
	const char *object;	  /* in place of the descriptor or address; or NULL */
	const char *vague_object; /* if not NULL, it counts only after a row with that object */
};

/*
 * `meaning` may be NULL. Of the frames inside its own, `is_called` says that all are the C
 * library's, and `object` is what they made of the wait, or NULL.
 */
bool meaning_applies(const struct frame_meaning *meaning, bool is_called, const char *object);

/* Remembers the rows that were found. All zeros is an empty one. */
struct meaning_cache {
	uint16_t *rows[ANY_WAIT + 1]; /* stb_ds arrays: by seeming kind, and then by frame_id */
};

void meaning_cache_deinit(struct meaning_cache *cache);

/* The first row for that frame and seeming kind; or NULL. */
const struct frame_meaning *find_frame_meaning(struct meaning_cache *cache,
					       const struct dictionary *dictionary, frame_id id,
					       unsigned seeming);

/* Whether a script's function only waits for its caller, which then has a say too. */
bool passes_wait_on(const struct dictionary *dictionary, const struct frame *frame);
