#include "recording/retention.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/containers.h"
#include "recording/block.h"

/* Whoever opened the file just before it was replaced still finds it locked. */
#define RETIREMENT_NS (500 * NS_PER_MS)

void retention_init(struct retention *retention, struct output_file *file, uint64_t max_bytes,
		    uint64_t keep_ns)
{
	*retention = (struct retention){ .file = file,
					 .max_bytes = file->is_device ? 0 : max_bytes,
					 .keep_ns = file->is_device ? 0 : keep_ns,
					 .retired_fd = -1 };
}

void retention_deinit(struct retention *retention)
{
	successor_destroy(retention->successor);
	cleanup_close(&retention->retired_fd);
	arrfree(retention->chunks);
}

static void *close_descriptor(void *fd)
{
	close((intptr_t)fd);
	return NULL;
}

/* In a thread, as the last close of a large file takes as long as deleting it. */
static void close_retired(struct retention *retention)
{
	intptr_t fd = take_fd(&retention->retired_fd);
	if (fd < 0)
		return;
	pthread_t thread;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	if (pthread_create(&thread, NULL, close_descriptor, (void *)fd) == 0)
		pthread_detach(thread);
	else
		close(fd);
}

static struct error *begin_dropping(struct retention *retention, size_t chunks)
{
	close_retired(retention);
	retention->doomed_chunks = chunks;
	return successor_create(retention->file, retention->chunks[chunks].offset,
				retention->file_bytes, &retention->successor);
}

static struct error *finish_dropping(struct retention *retention)
{
	int old_fd = retention->file->fd;
	struct error *error =
		successor_take_over(retention->successor, retention->file, retention->file_bytes);
	successor_destroy(TAKE(retention->successor));
	if (error)
		return error;
	retention->retired_fd = old_fd;
	retention->retired_ns = monotonic_ns();

	arrdeln(retention->chunks, 0, retention->doomed_chunks);
	uint64_t dropped_bytes = retention->chunks[0].offset - FILE_HEADER_BYTES;
	retention->file_bytes -= dropped_bytes;
	array_each(chunk, retention->chunks)
		chunk->offset -= dropped_bytes;
	return NULL;
}

/* How many must go for the file to shrink to its usual share of the limit, sparing the last few. */
static size_t chunks_too_many(const struct retention *retention, uint64_t coming_bytes,
			      size_t spared)
{
	uint64_t end = retention->file_bytes + coming_bytes;
	size_t count = 0;
	while (count + spared < arrlenu(retention->chunks) &&
	       end - retention->chunks[count].offset > retention->max_bytes / 3 * 2)
		count++;
	return count;
}

/* None until it is worth a copy of the file. */
static size_t chunks_too_old(const struct retention *retention, uint64_t written_ns)
{
	const struct stored_chunk *chunks = retention->chunks;
	size_t count = 0;
	while (count + 1 < arrlenu(chunks) &&
	       chunks[count + 1].start_ns + retention->keep_ns <= written_ns)
		count++;
	return count && chunks[count].start_ns - chunks[0].start_ns >= retention->keep_ns / 4
		       ? count
		       : 0;
}

static bool has_room(const struct retention *retention, size_t bytes)
{
	return !retention->max_bytes || retention->file_bytes + bytes <= retention->max_bytes;
}

struct error *retention_make_room(struct retention *retention, size_t bytes,
				  uint64_t chunk_start_ns)
{
	if (!has_room(retention, bytes) && retention->successor)
		TRY(finish_dropping(retention));
	/* The newest whole chunk stays, so the file never lacks a checkpoint. */
	size_t doomed = has_room(retention, bytes)
				? 0
				: chunks_too_many(retention, bytes, chunk_start_ns ? 1 : 2);
	if (doomed) {
		TRY(begin_dropping(retention, doomed));
		TRY(finish_dropping(retention));
	}
	if (!has_room(retention, bytes)) {
		retention->overflowed = true;
		return error_new("the recording does not fit into its size limit");
	}
	struct stored_chunk chunk = { MAX(retention->file_bytes, FILE_HEADER_BYTES),
				      chunk_start_ns };
	if (chunk_start_ns &&
	    (retention->max_bytes || retention->keep_ns || retention->lists_chunks))
		arrput(retention->chunks, chunk);
	retention->file_bytes += bytes;
	return NULL;
}

struct error *retention_tend(struct retention *retention, uint64_t written_ns)
{
	if (retention->retired_fd >= 0 && monotonic_ns() > retention->retired_ns + RETIREMENT_NS)
		close_retired(retention);
	if (retention->successor)
		return successor_is_ready(retention->successor) ? finish_dropping(retention) : NULL;
	size_t doomed = retention->keep_ns ? chunks_too_old(retention, written_ns) : 0;
	/* The room that is left takes what comes while the copy is made. */
	if (!has_room(retention, retention->max_bytes / 10))
		doomed = MAX(doomed, chunks_too_many(retention, 0, 2));
	return doomed ? begin_dropping(retention, doomed) : NULL;
}
