/* Finds the newest chunks of a file without reading the older ones. */
#pragma once
#include "recording/decoder.h"

/*
 * Reads the event of the chunk whose first block is at `offset`, and no further blocks. Its entries
 * go to the decoding's dictionary. False if there is no sound one.
 */
bool read_chunk_event(struct decoding decoding, uint64_t offset, struct chunk *chunk);

/*
 * The offset of a chunk from which on the file has all that it says about its last `last_ns`. 0 if
 * it has to be read whole.
 */
uint64_t find_tail(struct decoding decoding, uint64_t last_ns, struct chunk *chunk);
