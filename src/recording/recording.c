#include "recording/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "recording/block.h"
#include "recording/decoder.h"
#include "recording/implied.h"
#include "recording/output_file.h"
#include "recording/schema.h"

struct recording_source {
	int fd;
	char *name;
};

/* What the first pass needs beyond the recording itself. */
struct survey {
	struct recording *recording;
	bool has_chunk, closed;
	struct {
		string_id key;
	} * noted, *counted;
};

static void survey_event(void *context, const struct event *event)
{
	struct survey *survey = context;
	struct recording *recording = survey->recording;
	survey->closed = event->type == EVENT_CLOSING;
	if (event->type == EVENT_CHUNK && !survey->has_chunk) {
		survey->has_chunk = true;
		recording->first_chunk = event->chunk;
		recording->start_ns = recording->end_ns = event->chunk.start_ns;
	} else if (event->type == EVENT_CHECKPOINT) {
		const struct checkpoint *checkpoint = &event->checkpoint;
		recording->end_ns = MAX(recording->end_ns, checkpoint->time_ns);
		recording->steal_ns = MIN(recording->steal_ns + checkpoint->steal_ns, MAX_AMOUNT);
		recording->missed_turns =
			MIN(recording->missed_turns + checkpoint->missed_turns, MAX_AMOUNT);
		recording->lost_threads =
			MIN(recording->lost_threads + checkpoint->lost_threads, MAX_AMOUNT);
	} else if (event->type == EVENT_NOTE && hmgeti(survey->noted, event->note.text) < 0) {
		hmputs(survey->noted, (typeof(*survey->noted)){ event->note.text });
		arrput(recording->notes, event->note.text);
	} else if (event->type == EVENT_COUNTER &&
		   hmgeti(survey->counted, event->counter.name) < 0) {
		hmputs(survey->counted, (typeof(*survey->counted)){ event->counter.name });
		arrput(recording->counters, event->counter);
	} else if (event->type == EVENT_CLOSING) {
		recording->closing = event->closing;
	}
}

static struct decoding decoding_of(struct recording *recording, event_visitor *visit, void *context)
{
	return (struct decoding){ .fd = recording->source->fd,
				  .name = recording->source->name,
				  .file_bytes = recording->file_bytes,
				  .dictionary = &recording->dictionary,
				  .visit = visit,
				  .context = context };
}

static struct error *survey_file(struct recording *recording)
{
	struct survey survey = { .recording = recording };
	struct decoding decoding = decoding_of(recording, survey_event, &survey);
	decoding.fill_dictionary = true;
	struct error *error = decode_file(&decoding, &recording->damaged_bytes);
	hmfree(survey.noted);
	hmfree(survey.counted);
	recording->complete = survey.closed && !recording->damaged_bytes;
	recording->in_progress &= !survey.closed;
	if (error || survey.has_chunk)
		return error;
	return error_new("%s is %s", decoding.name,
			 recording->damaged_bytes ? "damaged, and nothing in it can be read"
						  : "cut short, before any data");
}

struct error *recording_open_fd(int fd, const char *name, struct recording **result)
{
	AUTO(recording_cleanup) struct recording *recording = xcalloc(1, sizeof *recording);
	recording->source = xcalloc(1, sizeof *recording->source);
	*recording->source = (struct recording_source){ fd, xstrdup(name) };
	dictionary_init(&recording->dictionary);

	recording->in_progress = output_file_is_held(fd);
	struct stat status;
	if (fstat(fd, &status) < 0)
		return error_errno(errno, "cannot read %s", name);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is %s, not a recording", name,
				 S_ISDIR(status.st_mode) ? "a folder" : "a pipe or device");
	recording->file_bytes = status.st_size;
	TRY(check_file_header(fd, name));
	TRY(survey_file(recording));
	*result = TAKE(recording);
	return NULL;
}

struct error *recording_open(const char *path, struct recording **result)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	return recording_open_fd(fd, path, result);
}

struct error *recording_open_tail(const char *path, uint64_t last_ns, struct recording **result)
{
	(void)last_ns;
	return recording_open(path, result);
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	close(recording->source->fd);
	free(recording->source->name);
	free(recording->source);
	dictionary_deinit(&recording->dictionary);
	arrfree(recording->notes);
	arrfree(recording->counters);
	free(recording);
}

struct error *recording_replay(struct recording *recording, event_visitor *visit, void *context)
{
	struct implied *implied = implied_create(
		dictionary_size(&recording->dictionary, TABLE_THREAD), visit, context);
	struct decoding decoding = decoding_of(recording, implied_visit, implied);
	uint64_t damaged_bytes;
	struct error *error = decode_file(&decoding, &damaged_bytes);
	implied_finish(implied);
	if (!error && damaged_bytes != recording->damaged_bytes)
		return error_new("%s changed while it was being read", decoding.name);
	return error;
}
