#include "recording/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/containers.h"
#include "recording/block.h"
#include "recording/decoder.h"
#include "recording/folding.h"
#include "recording/implied.h"
#include "recording/output_file.h"
#include "recording/schema.h"

/* A span can reach a little past its checkpoint, and one that began a checkpoint earlier. */
#define MARGIN_NS (2 * NS_PER_S)

#define WHOLE UINT64_MAX

struct recording_source {
	int fd;
	char *name;
	uint64_t offset; /* of the first chunk to read, or 0 */
};

/* What the first pass needs beyond the recording itself. */
struct survey {
	struct recording *recording;
	bool has_chunk, closed, has_unclosed_member;
	uint64_t chunk_offset;
	uint64_t checkpoint_ns; /* the latest of this member */
	struct condition *common_conditions;
	struct {
		string_id key;
	} * noted;
	struct {
		string_id key;
		size_t value; /* its index */
	} * counted;
};

static void take_chunk(void *context, const struct event *event)
{
	if (event->type == EVENT_CHUNK)
		*(struct chunk *)context = event->chunk;
}

/*
 * Reads the event of the chunk whose first block is at `offset`, and no further blocks. Its entries
 * go to the decoding's dictionary. False if there is no sound one.
 */
static bool read_chunk_event(struct decoding decoding, uint64_t offset, struct chunk *chunk)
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

/*
 * The offset of a chunk from which on the file has all that it says about its last `last_ns`. 0 if
 * it has to be read whole.
 */
static uint64_t find_tail(struct decoding decoding, uint64_t last_ns, struct chunk *chunk)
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

/* What a merged recording is as a whole follows from its members. The chunk begins at `offset`. */
static void members_add_chunk(struct recording *recording, const struct chunk *chunk,
			      uint64_t offset)
{
	if (recording->members && arrlast(recording->members).number == chunk->member)
		return;
	arrput(recording->members, ((struct member){ chunk->member, chunk->host, offset }));
	if (arrlen(recording->members) == 1)
		return;

	struct dictionary *dictionary = &recording->dictionary;
	struct chunk *whole = &recording->first_chunk;
	if (chunk->engine != whole->engine)
		whole->engine = dictionary_add_string(dictionary, "mixed");
	if (chunk->title != whole->title)
		whole->title = dictionary_add_word(dictionary, 0, "Merged recordings");
	if (chunk->boot != whole->boot)
		whole->boot = 0;
	if (chunk->host != whole->host) {
		whole->host = 0;
		recording->has_many_hosts = true;
	}

	whole->cpus = MAX(whole->cpus, chunk->cpus);
}

/*
 * At the end of each member, whose conditions the recording then has. They move to `common`, an
 * stb_ds map, where those that members disagree on become unavailable.
 */
static void members_pool_conditions(struct recording *recording, struct condition **common)
{
	string_id reason =
		dictionary_add_string(&recording->dictionary, "the merged recordings differ in it");
	bool is_first = arrlen(recording->members) == 1;
	map_each(condition, *common) {
		const struct condition *own = hmgetp_null(recording->conditions, condition->key);
		if (!own || own->value != condition->value ||
		    own->unavailable != condition->unavailable)
			*condition =
				(struct condition){ .key = condition->key, .unavailable = reason };
	}
	map_each(own, recording->conditions) {
		struct condition added =
			is_first ? *own
				 : (struct condition){ .key = own->key, .unavailable = reason };
		if (hmgeti(*common, own->key) < 0)
			hmputs(*common, added);
	}
	hmfree(recording->conditions);
}

static uint32_t capabilities_of(const struct dictionary *dictionary, const struct chunk *chunk)
{
	if (chunk->capabilities & HAS_SAMPLES)
		return chunk->capabilities;
	bool is_bpf = strcmp(dictionary_text(dictionary, chunk->engine), "bpf") == 0;
	return chunk->capabilities | HAS_SAMPLES | (is_bpf ? HAS_EXACT_WAITS | HAS_WAKERS : 0) |
	       (chunk->has_timeline ? HAS_TIMELINE : 0);
}

static void survey_chunk(struct survey *survey, const struct chunk *chunk)
{
	struct recording *recording = survey->recording;
	if (!survey->has_chunk) {
		survey->has_chunk = true;
		recording->first_chunk = *chunk;
		recording->capabilities = UINT32_MAX;
		recording->start_ns = recording->end_ns = chunk->start_ns;
	} else if (chunk->member != arrlast(recording->members).number) {
		survey->has_unclosed_member |= !survey->closed;
		survey->checkpoint_ns = 0;
		members_pool_conditions(recording, &survey->common_conditions);
	}
	uint32_t capabilities = capabilities_of(&recording->dictionary, chunk);
	recording->capabilities &= capabilities;
	recording->has_any_requests |= capabilities & HAS_REQUESTS;
	members_add_chunk(recording, chunk, survey->chunk_offset);
}

/* It is available if any member of a merged recording could count it. */
static void survey_counter(struct survey *survey, struct counter counter)
{
	struct recording *recording = survey->recording;
	if (hmgeti(survey->counted, counter.name) < 0) {
		hmput(survey->counted, counter.name, arrlenu(recording->counters));
		arrput(recording->counters, counter);
	}
	struct counter *known = &recording->counters[hmget(survey->counted, counter.name)];
	if (known->unavailable && !counter.unavailable)
		*known = counter;
}

static void survey_event(void *context, const struct event *event)
{
	struct survey *survey = context;
	struct recording *recording = survey->recording;
	if (event->type == EVENT_CHUNK) {
		survey_chunk(survey, &event->chunk);
	} else if (event->type == EVENT_SAMPLE) {
		uint64_t end_ns = event->sample.start_ns + event->sample.duration_ns;
		if (event->sample.start_ns &&
		    end_ns + recording->lateness_ns < survey->checkpoint_ns)
			recording->lateness_ns = survey->checkpoint_ns - end_ns;
	} else if (event->type == EVENT_CHECKPOINT) {
		const struct checkpoint *checkpoint = &event->checkpoint;
		survey->checkpoint_ns = checkpoint->time_ns;
		recording->end_ns = MAX(recording->end_ns, checkpoint->time_ns);
		recording->steal_ns = MIN(recording->steal_ns + checkpoint->steal_ns, MAX_AMOUNT);
		recording->missed_turns =
			MIN(recording->missed_turns + checkpoint->missed_turns, MAX_AMOUNT);
		recording->lost_threads =
			MIN(recording->lost_threads + checkpoint->lost_threads, MAX_AMOUNT);
	} else if (event->type == EVENT_NOTE && hmgeti(survey->noted, event->note.text) < 0) {
		hmputs(survey->noted, (typeof(*survey->noted)){ event->note.text });
		arrput(recording->notes, event->note.text);
	} else if (event->type == EVENT_COUNTER) {
		survey_counter(survey, event->counter);
	} else if (event->type == EVENT_CONDITION) {
		struct condition condition = event->condition;
		hmputs(recording->conditions, condition);
	} else if (event->type == EVENT_CLOSING) {
		recording->closing = event->closing;
	} else if (event->type == EVENT_TASK) {
		recording->has_tasks = true;
	} else if (event->type == EVENT_SUM) {
		recording->capabilities &= ~HAS_SAMPLES;
	}
	survey->closed = event->type == EVENT_CLOSING;
}

static struct decoding decoding_of(struct recording *recording, event_visitor *visit, void *context)
{
	return (struct decoding){ .fd = recording->source->fd,
				  .name = recording->source->name,
				  .offset = recording->source->offset,
				  .file_bytes = recording->file_bytes,
				  .dictionary = &recording->dictionary,
				  .visit = visit,
				  .context = context };
}

static uint64_t gain(uint64_t before, uint64_t after)
{
	return after - MIN(before, after);
}

/* Leaves the survey as the chunks before the tail would have. */
static void pass_over_old_chunks(struct survey *survey, uint64_t last_ns)
{
	struct recording *recording = survey->recording;
	struct decoding decoding = decoding_of(recording, NULL, NULL);
	struct event first = { .type = EVENT_CHUNK };
	struct chunk tail;
	/* The chunks of a merged recording are not in order of time. */
	if (!read_chunk_event(decoding, FILE_HEADER_BYTES, &first.chunk) || first.chunk.member)
		return;
	uint64_t offset = find_tail(decoding, last_ns, &tail);
	if (offset <= FILE_HEADER_BYTES)
		return;
	recording->source->offset = offset;
	survey_event(survey, &first);
	recording->steal_ns = gain(first.chunk.earlier_steal_ns, tail.earlier_steal_ns);
	recording->lost_threads = gain(first.chunk.earlier_lost_threads, tail.earlier_lost_threads);
	recording->missed_turns = gain(first.chunk.earlier_missed_turns, tail.earlier_missed_turns);
}

static void note_dropped_start(struct recording *recording)
{
	uint64_t tenths = recording->first_chunk.earlier_ns / (NS_PER_S / 10);
	AUTO_FREE char *text = xasprintf("The first %ju:%02ju:%02ju.%ju of the recording was "
					 "dropped for --max-size or --keep. "
					 "Times count from the oldest data that is left.",
					 (uintmax_t)tenths / 36000, (uintmax_t)tenths / 600 % 60,
					 (uintmax_t)tenths / 10 % 60, (uintmax_t)tenths % 10);
	arrput(recording->notes, dictionary_add_string(&recording->dictionary, text));
}

static struct error *survey_file(struct recording *recording, uint64_t last_ns)
{
	struct survey survey = { .recording = recording };
	if (last_ns != WHOLE)
		pass_over_old_chunks(&survey, last_ns);
	struct decoding decoding = decoding_of(recording, survey_event, &survey);
	decoding.fill_dictionary = true;
	decoding.chunk_offset = &survey.chunk_offset;
	struct error *error = decode_file(&decoding, &recording->damaged_bytes);
	hmfree(survey.noted);
	hmfree(survey.counted);
	if (arrlen(recording->members) > 1) {
		members_pool_conditions(recording, &survey.common_conditions);
		recording->conditions = survey.common_conditions;
		recording->closing = (struct closing){ 0 };
	} else if (recording->first_chunk.earlier_ns && !recording->damaged_bytes) {
		note_dropped_start(recording); /* damage can hide the first chunk too */
	}
	recording->complete =
		survey.closed && !survey.has_unclosed_member && !recording->damaged_bytes;
	recording->in_progress &= !survey.closed;
	if (error || survey.has_chunk)
		return error;
	return error_new("%s is %s", decoding.name,
			 recording->damaged_bytes ? "damaged, and nothing in it can be read"
						  : "cut short, before any data");
}

/* How much of a file to read. */
struct extent {
	uint64_t offset, end;
	uint64_t last_ns;
};

static struct error *open_part(int fd, const char *name, struct extent extent,
			       struct recording **result)
{
	AUTO(recording_cleanup) struct recording *recording = xcalloc(1, sizeof *recording);
	recording->source = xcalloc(1, sizeof *recording->source);
	*recording->source = (struct recording_source){ .fd = fd,
							.name = xstrdup(name),
							.offset = extent.offset };
	dictionary_init(&recording->dictionary);

	recording->in_progress = output_file_is_held(fd);
	struct stat status;
	if (fstat(fd, &status) < 0)
		return error_errno(errno, "cannot read %s", name);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is %s, not a recording", name,
				 S_ISDIR(status.st_mode) ? "a folder" : "a pipe or device");
	recording->file_bytes = MIN((uint64_t)status.st_size, extent.end);
	TRY(check_file_header(fd, name));
	TRY(survey_file(recording, extent.last_ns));
	recording->folded = fold_stacks(&recording->dictionary);
	*result = TAKE(recording);
	return NULL;
}

struct error *recording_open_fd(int fd, const char *name, struct recording **result)
{
	return open_part(fd, name, (struct extent){ 0, WHOLE, WHOLE }, result);
}

struct error *recording_open(const char *path, struct recording **result)
{
	return recording_open_tail(path, WHOLE, result);
}

static struct error *open_path(const char *path, struct extent extent, struct recording **result)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	return open_part(fd, path, extent, result);
}

struct error *recording_open_tail(const char *path, uint64_t last_ns, struct recording **result)
{
	return open_path(path, (struct extent){ 0, WHOLE, last_ns }, result);
}

struct error *recording_open_member(const char *path, uint64_t offset, uint64_t end,
				    struct recording **result)
{
	return open_path(path, (struct extent){ offset, end, WHOLE }, result);
}

uint64_t member_end(const struct recording *recording, size_t index)
{
	return index + 1 < arrlenu(recording->members) ? recording->members[index + 1].offset
						       : recording->file_bytes;
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	close(recording->source->fd);
	free(recording->source->name);
	free(recording->source);
	dictionary_deinit(&recording->dictionary);
	free(recording->folded);
	arrfree(recording->notes);
	arrfree(recording->counters);
	arrfree(recording->members);
	hmfree(recording->conditions);
	free(recording);
}

static struct error *decode_again(const struct recording *recording,
				  const struct decoding *decoding)
{
	uint64_t damaged_bytes;
	TRY(decode_file(decoding, &damaged_bytes));
	if (damaged_bytes != recording->damaged_bytes)
		return error_new("%s changed while it was being read", decoding->name);
	return NULL;
}

struct error *recording_decode(struct recording *recording, event_visitor *visit, void *context)
{
	struct decoding decoding = decoding_of(recording, visit, context);
	return decode_again(recording, &decoding);
}

void recording_unfold(struct recording *recording)
{
	free(TAKE(recording->folded));
}

struct folding {
	const stack_id *folded;
	event_visitor *visit;
	void *context;
};

static void visit_folded(void *context, const struct event *event)
{
	const struct folding *folding = context;
	struct event copy = *event;
	fold_event(folding->folded, &copy);
	folding->visit(folding->context, &copy);
}

static struct error *replay(struct recording *recording, bool without_turns, event_visitor *visit,
			    void *context)
{
	struct folding folding = { recording->folded, visit, context };
	size_t threads = dictionary_size(&recording->dictionary, TABLE_THREAD);
	struct implied *implied = recording->folded
					  ? implied_create(threads, visit_folded, &folding)
					  : implied_create(threads, visit, context);
	struct decoding decoding = decoding_of(recording, implied_visit, implied);
	decoding.without_turns = without_turns;
	struct error *error = decode_again(recording, &decoding);
	implied_finish(implied);
	return error;
}

struct error *recording_replay(struct recording *recording, event_visitor *visit, void *context)
{
	return replay(recording, false, visit, context);
}

struct error *recording_skim(struct recording *recording, event_visitor *visit, void *context)
{
	/* Damage may be in a turn, and must end its chunk in every pass. */
	return replay(recording, !recording->damaged_bytes, visit, context);
}
