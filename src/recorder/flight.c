#include "recorder/flight.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>

#include "base/clock.h"
#include "base/containers.h"
#include "recording/block.h"

#define MARGIN_NS NS_PER_S /* on each side of the request */
#define CHUNK_NS (2 * NS_PER_S)
#define SAVE_INTERVAL_NS (5 * NS_PER_S)
#define MAX_FILE_BYTES (32 << 20)

struct error *flight_init(struct flight *flight, struct retention *retention,
			  struct journal *journal, uint64_t slow_ns)
{
	*flight = (struct flight){ .retention = retention, .journal = journal, .slow_ns = slow_ns };
	retention->lists_chunks = slow_ns;
	if (slow_ns && retention->file->is_device)
		return error_new("--save-slow copies from a file, and %s is a device\nTo keep the "
				 "file small, add --keep 1m.",
				 retention->file->path);
	return NULL;
}

void flight_deinit(struct flight *flight)
{
	hmfree(flight->open);
}

struct error *flight_check_engine(const struct flight *flight, const struct engine *engine)
{
	if (!flight->slow_ns || (engine->capabilities & HAS_REQUESTS))
		return NULL;
	return error_new("--save-slow needs requests, which the %s engine does not see here\n"
			 "They take root, and Linux 6.3 or kprobes. See 'dwell doctor'.",
			 engine->type->name);
}

/* A free place, or else that of the file with the least to show. */
static size_t least_file(const struct flight *flight)
{
	size_t least = 0;
	for (size_t i = 1; i < MAX_SLOW_FILES; i++)
		if (flight->saved_ns[i] < flight->saved_ns[least])
			least = i;
	return least;
}

static void want_saved(struct flight *flight, uint64_t start_ns, uint64_t end_ns)
{
	if (end_ns - start_ns <= MAX(flight->slow_ns, flight->saved_ns[least_file(flight)]))
		return;
	if (!flight->slowest_ns) {
		flight->from_ns = start_ns;
		flight->due_ns = 0;
		flight->latest_due_ns = end_ns + SAVE_INTERVAL_NS;
	}
	flight->slowest_ns = MAX(flight->slowest_ns, end_ns - start_ns);
	flight->from_ns = MIN(flight->from_ns, start_ns);
	/* Under a stream of slow requests, the margin after the last would never be over. */
	flight->due_ns = MIN(MAX(flight->due_ns, end_ns + MARGIN_NS), flight->latest_due_ns);
}

void flight_notice(struct flight *flight, const struct observed_request *request)
{
	if (!flight->slow_ns || request->flags & REQUEST_IS_CALL)
		return;
	if (request->flags & REQUEST_OPEN)
		hmputs(flight->open,
		       ((struct open_request){ request->connection, request->start_ns }));
	else if (hmgeti(flight->open, request->connection) >= 0)
		map_remove(flight->open, request->connection);
	if (request->weight && request->end_ns - request->start_ns > flight->slow_ns)
		want_saved(flight, request->start_ns, request->end_ns);
}

/* A request that hangs may outlast what --keep holds of its start. */
static void notice_hangs(struct flight *flight)
{
	uint64_t now_ns = flight->journal->checkpoint_ns;
	for (ptrdiff_t i = hmlen(flight->open) - 1; i >= 0; i--) {
		struct open_request open = flight->open[i];
		if (open.start_ns + flight->slow_ns + REQUEST_LAG_NS >= now_ns)
			continue;
		want_saved(flight, open.start_ns, now_ns - REQUEST_LAG_NS);
		map_remove(flight->open, open.key);
	}
}

bool flight_wants_chunk(const struct flight *flight, uint64_t chunk_start_ns)
{
	return flight->slow_ns && flight->journal->checkpoint_ns > chunk_start_ns + CHUNK_NS;
}

/* The newest chunks that reach back to `from_ns`, as far as the file and the limit allow. */
static uint64_t first_offset(const struct retention *retention, uint64_t from_ns)
{
	size_t first = arrlenu(retention->chunks) - 1;
	while (first && retention->chunks[first].start_ns + MARGIN_NS > from_ns &&
	       retention->file_bytes - retention->chunks[first - 1].offset <= MAX_FILE_BYTES)
		first--;
	return retention->chunks[first].offset;
}

static struct error *copy_chunks(const struct flight *flight, const struct output_file *copy)
{
	const struct retention *retention = flight->retention;
	AUTO_ARRAY uint8_t *header = NULL;
	put_file_header(&header);
	errno = ENOSPC; /* which is what a short write means */
	if (write(copy->fd, header, arrlenu(header)) != arrlen(header))
		return error_errno(errno, "cannot write %s", copy->path);
	for (off_t at = first_offset(retention, flight->from_ns);
	     (uint64_t)at < retention->file_bytes;)
		if (sendfile(copy->fd, retention->file->fd, &at, retention->file_bytes - at) <= 0)
			return error_errno(errno, "cannot write %s", copy->path);
	struct writer *writer = writer_create(copy->fd, &flight->journal->dictionary);
	writer_append_shifted(writer, true, 0);
	writer_add(writer, &(struct event){ .type = EVENT_CLOSING });
	struct error *error = writer_flush(writer);
	writer_destroy(writer);
	return error;
}

static struct error *save_as(struct flight *flight, size_t place)
{
	const char *whole = flight->retention->file->path;
	size_t stem = strlen(whole);
	if (stem > strlen(".rec") && strcmp(whole + stem - strlen(".rec"), ".rec") == 0)
		stem -= strlen(".rec");
	AUTO_FREE char *path = xasprintf("%.*s.slow-%zu.rec", (int)stem, whole, place + 1);
	AUTO(output_file_deinit) struct output_file copy;
	TRY(output_file_init(&copy, path));
	TRY(copy_chunks(flight, &copy));
	if (flight->saved_ns[place]) /* only what an earlier run left is kept as NAME.old */
		unlinkat(copy.folder, copy.name, 0);
	TRY(output_file_place(&copy));
	flight->saved_ns[place] = flight->slowest_ns;
	return NULL;
}

void flight_finish(struct flight *flight)
{
	if (!flight->slowest_ns)
		return;
	AUTO_ERROR struct error *error = save_as(flight, least_file(flight));
	if (error) {
		AUTO_FREE char *text =
			xasprintf("A slow request was not saved: %.*s.",
				  (int)strcspn(error->message, "\n"), error->message);
		journal_note(flight->journal, text);
	}
	flight->slowest_ns = 0;
	flight->next_allowed_ns = flight->journal->checkpoint_ns + SAVE_INTERVAL_NS;
}

void flight_tend(struct flight *flight)
{
	notice_hangs(flight);
	if (flight->journal->checkpoint_ns >= MAX(flight->due_ns, flight->next_allowed_ns))
		flight_finish(flight);
}
