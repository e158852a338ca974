/* One pass over a file: the events just as they were written, with the dictionary's numbers. */
#pragma once
#include "base/error.h"
#include "recording/events.h"

struct decoding {
	int fd;
	const char *name;
	uint64_t offset; /* of the chunk to begin with; 0 for the first */
	uint64_t file_bytes;
	struct dictionary *dictionary;
	bool fill_dictionary;	/* else an earlier pass has */
	bool without_turns;	/* they are neither checked nor visited */
	uint64_t *chunk_offset; /* if not NULL, it is kept at that of the chunk being read */
	event_visitor *visit;
	void *context;
};

/* Damage costs the rest of its chunk, which may refer to entries that were lost with it. */
MUST_CHECK struct error *decode_file(const struct decoding *decoding, uint64_t *damaged_bytes);
