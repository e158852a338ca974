/* replay IN OUT SAMPLES: repeats a real recording, later each time, until it has that many. */
#include <err.h>
#include <fcntl.h>

#include "base/containers.h"
#include "recording/decoder.h"
#include "recording/recording.h"
#include "recording/schema.h"
#include "recording/writer.h"

#define CHUNK_BYTES (4 << 20) /* as the recorder's */

struct replay {
	struct writer *writer;
	uint64_t shift_ns, samples;
};

static void copy_event(void *context, const struct event *original)
{
	struct replay *replay = context;
	struct event event = *original;
	if (event.type == EVENT_CLOSING || (event.type == EVENT_CHUNK && replay->shift_ns &&
					    writer_chunk_bytes(replay->writer) < CHUNK_BYTES))
		return;
	for (const struct field *field = event_schemas[event.type].fields; field->type; field++) {
		if (field->type != FIELD_TIME)
			continue;
		uint64_t *time_ns = (uint64_t *)((char *)&event + field->offset);
		*time_ns += *time_ns ? replay->shift_ns : 0;
	}
	replay->samples += event.type == EVENT_SAMPLE;
	writer_add(replay->writer, &event);
}

static void must(const struct error *error)
{
	if (error)
		errx(EXIT_FAILURE, "%s", error->message);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(EXIT_FAILURE, "usage: replay IN OUT SAMPLES");
	AUTO(recording_cleanup) struct recording *recording = NULL;
	must(recording_open(argv[1], &recording));
	int in = open(argv[1], O_RDONLY), out = open(argv[2], O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (in < 0 || out < 0)
		err(EXIT_FAILURE, "cannot open %s", argv[in < 0 ? 1 : 2]);

	struct replay replay = { .writer = writer_create(out, &recording->dictionary) };
	struct decoding decoding = { .fd = in,
				     .name = argv[1],
				     .file_bytes = recording->file_bytes,
				     .dictionary = &recording->dictionary,
				     .visit = copy_event,
				     .context = &replay };
	for (uint64_t wanted = strtoull(argv[3], NULL, 10), damaged; replay.samples < wanted;) {
		must(decode_file(&decoding, &damaged));
		if (!replay.samples)
			errx(EXIT_FAILURE, "%s has no samples", argv[1]);
		replay.shift_ns += recording->end_ns - recording->start_ns;
	}
	writer_add(replay.writer, &(struct event){ .type = EVENT_CLOSING });
	must(writer_flush(replay.writer));
	writer_destroy(replay.writer);
}
