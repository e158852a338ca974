/* The rows that some buckets of a recording become. A batch has every stack that it names. */
#pragma once
#include "analysis/profile/buckets.h"
#include "fleet/spool.h"

struct label {
	const char *name, *value;
};

/* Whose time it is. All is borrowed. */
struct origin_labels {
	const char *service;  /* a pusher fills it in */
	const char *host;     /* or NULL for the recording's own */
	struct label *labels; /* stb_ds array */
};

/* A batch is a sequence of these, each followed by a varint length and a row of that length. */
struct row_header {
	uint64_t id;  /* of a stack */
	uint32_t day; /* since the Unix epoch */
	uint32_t is_stack;
};

typedef struct error *batch_taker(void *context, enum batch_kind kind, const uint8_t *batch,
				  size_t size);

/* Hands over the profile's buckets, a few megabytes at a time. Adds their number to `buckets`. */
MUST_CHECK struct error *make_batches(const struct profile *profile,
				      const struct origin_labels *labels, batch_taker *take,
				      void *context, size_t *buckets);
