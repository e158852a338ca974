/* --save-slow: copies the chunks around a slow request into a recording of their own. */
#pragma once
#include "capture/engine.h"
#include "recorder/journal.h"

#define MAX_SLOW_FILES 20

struct flight {
	struct retention *retention;
	struct journal *journal;
	uint64_t slow_ns; /* 0 if nothing is to be saved */
	/* Of the slow requests that are in no file yet: the longest, or 0, and the first start. */
	uint64_t slowest_ns, from_ns;
	uint64_t due_ns, latest_due_ns, next_allowed_ns;
	uint64_t saved_ns[MAX_SLOW_FILES]; /* the slowest request of each file; 0 for no file */
	struct open_request {
		uint64_t key, start_ns; /* its connection */
	} * open;			/* stb_ds map: unanswered so far, and not yet slow */
};

/* Borrows both. With a `slow_ns` of 0, the other functions do nothing. */
MUST_CHECK struct error *flight_init(struct flight *flight, struct retention *retention,
				     struct journal *journal, uint64_t slow_ns);
void flight_deinit(struct flight *flight);
MUST_CHECK struct error *flight_check_engine(const struct flight *flight,
					     const struct engine *engine);

void flight_notice(struct flight *flight, const struct observed_request *request);
/* Short chunks keep the copies small. */
bool flight_wants_chunk(const struct flight *flight, uint64_t chunk_start_ns);
/* Call these two just after a flush. A file that cannot be saved becomes a note. */
void flight_tend(struct flight *flight);
void flight_finish(struct flight *flight);
