#include "recording/tail.h"

#include "base/clock.h"
#include "base/containers.h"
#include "recording/block.h"

/* A span can reach a little past its checkpoint, and one that began a checkpoint earlier. */
#define MARGIN_NS (2 * NS_PER_S)

static void take_chunk(void *context, const struct event *event)
{
	if (event->type == EVENT_CHUNK)
		*(struct chunk *)context = event->chunk;
}

bool read_chunk_event(struct decoding decoding, uint64_t offset, struct chunk *chunk)
{
	*chunk = (struct chunk){ 0 };
	decoding.offset = offset;
	decoding.file_bytes = MIN(decoding.file_bytes, end_of_block(decoding.fd, offset));
	decoding.fill_dictionary = true;
	decoding.visit = take_chunk;
	decoding.context = chunk;
	uint64_t damaged_bytes;
	AUTO_ERROR struct error *error = decode_file(&decoding, &damaged_bytes);
	return !error && !damaged_bytes && chunk->start_ns;
}

uint64_t find_tail(struct decoding decoding, uint64_t last_ns, struct chunk *chunk)
{
	uint64_t newest_ns = 0; /* the recording ends no earlier than its last chunk starts */
	for (uint64_t offset = decoding.file_bytes;
	     (offset = find_chunk_before(decoding.fd, offset));) {
		AUTO(dictionary_deinit) struct dictionary scratch;
		dictionary_init(&scratch);
		decoding.dictionary = &scratch;
		if (!read_chunk_event(decoding, offset, chunk))
			continue;
		if (!chunk->earlier_ns)
			return 0; /* the very first, or from a dwell that kept no sums */
		newest_ns = MAX(newest_ns, chunk->start_ns);
		uint64_t age_ns = newest_ns - chunk->start_ns;
		if (age_ns > MARGIN_NS && age_ns - MARGIN_NS > last_ns)
			return offset;
	}
	return 0;
}
