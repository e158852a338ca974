/* Turns recordings into batches for a sender. */
#pragma once
#include "fleet/sender.h"

/* Fill in the labels and the sender, and leave the rest as zeros. */
struct pusher {
	struct origin_labels labels;
	struct sender sender;
	size_t buckets;	    /* spooled so far */
	char *services;	    /* that they went under, for a message */
	uint64_t oldest_ns; /* the time of day at which the earliest whole file began; or 0 */

	/* Of a recording that is followed. */
	char *own_service; /* if the labels name none */
	uint64_t identity;
	uint64_t pushed_until_ns; /* on its own clock, which no step in the time of day moves */
	int64_t boot_ns;	  /* the time of day at which that read 0 */
	uint64_t missed_ns;	  /* was dropped from the file before it could be read */
};

void pusher_deinit(struct pusher *pusher);

/* The whole file. It sends as it goes, but leaves what it cannot send in the spool. */
MUST_CHECK struct error *push_file(struct pusher *pusher, const char *path);
/* Spools the buckets that a growing file has completed since the last call; at its end, the rest.
 */
MUST_CHECK struct error *push_news(struct pusher *pusher, const char *path, bool is_last);
