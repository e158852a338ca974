/* Keeps a growing recording within a size or an age, by dropping its oldest chunks. */
#pragma once
#include <stddef.h>

#include "recording/successor.h"

struct retention {
	struct output_file *file;
	uint64_t max_bytes, keep_ns; /* 0 for no limit */
	uint64_t file_bytes;
	struct stored_chunk {
		uint64_t offset, start_ns;
	} * chunks;	   /* stb_ds array */
	bool lists_chunks; /* even with no limit */
	bool overflowed;   /* max_bytes cannot hold two chunks */

	struct successor *successor; /* while one is being made */
	size_t doomed_chunks;	     /* which it lacks */
	int retired_fd;
	uint64_t retired_ns;
};

/* Borrows the file, whose descriptor it replaces from time to time. */
void retention_init(struct retention *retention, struct output_file *file, uint64_t max_bytes,
		    uint64_t keep_ns);
void retention_deinit(struct retention *retention);

/* Comes before each write. `chunk_start_ns` is 0 unless the block starts a chunk. */
MUST_CHECK struct error *retention_make_room(struct retention *retention, size_t bytes,
					     uint64_t chunk_start_ns);
/* Does not wait. Call it often, with the time up to which the file is written. */
MUST_CHECK struct error *retention_tend(struct retention *retention, uint64_t written_ns);
