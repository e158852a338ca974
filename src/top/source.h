/* Keeps the picture of a recording fresh, and knows how its recorder is doing. */
#pragma once
#include <sys/stat.h>

#include "top/feed.h"
#include "top/picture.h"

/* Fill in the first three, which are borrowed, and leave the rest as zeros. */
struct source {
	const char *path;
	const struct filter *filter;
	struct feed *feed; /* if the recorder is our own */

	struct picture *picture; /* NULL until the first */
	struct traffic *traffic; /* of the picture */
	struct error *trouble;	 /* why the last reading failed */
	struct stat file;	 /* at the last reading */
	uint64_t due_ns;	 /* of the next one */
	uint64_t silent_ns;	 /* for how long a recorder has added nothing */
	uint64_t changed_ns;
};

void source_deinit(struct source *source);

/*
 * Reads the file again if that is due. True if there is a new picture, and the old one is freed. A
 * failure leaves the old one.
 */
bool source_refresh(struct source *source);

struct source_status {
	const char *word; /* "live", "finished"... */
	char *remark;	  /* a sentence for the caller to free; NULL while all is well */
};

struct source_status source_status(const struct source *source);
