/* Seeded random recordings: what is written is read back, and harm costs only what it touches. */
#include "unit.h"

#include <string.h>
#include <sys/mman.h>

#include "base/containers.h"
#include "recording/block.h"
#include "recording/recording.h"
#include "recording/writer.h"

enum {
	SEEDS = 40,
	THREADS = 5,
	START_NS = 1000000
};

struct made {
	unsigned short random[3];
	struct dictionary dictionary;
	uint8_t *file;
	char **lines; /* one for each sample and span */
	size_t *lines_before_chunk, *chunk_offsets;
};

static uint64_t pick(struct made *made, uint64_t below)
{
	return ((uint64_t)nrand48(made->random) << 31 | nrand48(made->random)) % below;
}

static string_id pick_string(struct made *made)
{
	char text[8] = "";
	for (size_t i = pick(made, sizeof text); i--;)
		text[i] = 1 + pick(made, 255);
	return dictionary_add_string(&made->dictionary, text);
}

static stack_id pick_stack(struct made *made)
{
	struct dictionary *dictionary = &made->dictionary;
	stack_id stack = pick(made, dictionary_size(dictionary, TABLE_STACK));
	for (int more = pick(made, 3); more--;) {
		struct module module = { pick_string(made), pick_string(made) };
		struct frame frame = { .file_offset = ~pick(made, UINT64_MAX),
				       .module = dictionary_add(dictionary, TABLE_MODULE, &module),
				       .function = pick_string(made),
				       .line = pick(made, UINT32_MAX) };
		stack = dictionary_add_call(dictionary, stack,
					    dictionary_add(dictionary, TABLE_FRAME, &frame));
	}
	return stack;
}

/* The event by value, since numbers differ from one dictionary to another. */
static char *describe(const struct dictionary *dictionary, const struct event *event)
{
	const struct span *span = &event->span;
	if (event->type == EVENT_SPAN)
		return xasprintf("span %u %ju %ju %ju %ju %ju",
				 dictionary->threads[span->thread].tid, span->start_ns,
				 span->state_ns[STATE_RUNNING], span_end_ns(span), span->switches,
				 span->lost_ns[STATE_BLOCKED]);
	const struct sample *sample = &event->sample;
	const struct thread *thread = &dictionary->threads[sample->thread];
	char *line = xasprintf("sample %u %s %u %u %ju %ju %ju %s", thread->tid,
			       dictionary_text(dictionary, thread->name), sample->state,
			       sample->kind, sample->start_ns, sample->duration_ns,
			       sample->threshold_ns, dictionary_text(dictionary, sample->object));
	AUTO_ARRAY frame_id *frames = dictionary_list_frames(dictionary, sample->user_stack);
	array_each(id, frames) {
		const struct frame *frame = &dictionary->frames[*id];
		AUTO_FREE char *before = line;
		line = xasprintf(
			"%s;%s %s %jx %u", before, dictionary_text(dictionary, frame->function),
			dictionary_text(dictionary, dictionary->modules[frame->module].build_id),
			frame->file_offset, frame->line);
	}
	return line;
}

static struct event pick_event(struct made *made, uint64_t *now_ns)
{
	thread_id thread = 1 + pick(made, THREADS);
	if (pick(made, 4))
		return (struct event){
			.type = EVENT_SAMPLE,
			.sample = { .thread = thread,
				    .state = pick(made, STATE_COUNT),
				    .kind = pick(made, KIND_COUNT),
				    .start_ns = pick(made, 2) ? pick(made, *now_ns) : 0,
				    .duration_ns = pick(made, UINT64_C(1) << pick(made, 60)),
				    .threshold_ns = pick(made, 3),
				    .user_stack = pick_stack(made),
				    .object = pick_string(made) }
		};
	struct span span = { .thread = thread,
			     .next_state = STATE_GONE,
			     .start_ns = *now_ns,
			     .state_ns = { pick(made, 1000), pick(made, 2), pick(made, 100000) },
			     .switches = pick(made, 300),
			     .lost_ns = { [STATE_BLOCKED] = pick(made, 2) } };
	*now_ns = span_end_ns(&span);
	return (struct event){ .type = EVENT_SPAN, .span = span };
}

static void make(struct made *made, int seed)
{
	*made = (struct made){ .random = { seed, 1, 2 } };
	dictionary_init(&made->dictionary);
	for (uint32_t tid = 1; tid <= THREADS; tid++)
		dictionary_add(&made->dictionary, TABLE_THREAD,
			       &(struct thread){ .tid = tid, .name = pick_string(made) });
	AUTO_CLOSE int fd = memfd_create("recording", 0);
	struct writer *writer = writer_create(fd, &made->dictionary);
	uint64_t now_ns = START_NS;
	for (int chunk = 0; chunk < 3; chunk++) {
		assert_ok(writer_flush(writer));
		arrput(made->chunk_offsets, MAX(lseek(fd, 0, SEEK_CUR), FILE_HEADER_BYTES));
		arrput(made->lines_before_chunk, arrlenu(made->lines));
		writer_add(writer,
			   &(struct event){ .type = EVENT_CHUNK, .chunk.start_ns = now_ns });
		for (int events = 1 + pick(made, 150); events--;) {
			struct event event = pick_event(made, &now_ns);
			writer_add(writer, &event);
			arrput(made->lines, describe(&made->dictionary, &event));
			if (!pick(made, 20))
				assert_ok(writer_flush(writer));
		}
	}
	writer_add(writer, &(struct event){ .type = EVENT_CLOSING });
	assert_ok(writer_flush(writer));
	size_t size = lseek(fd, 0, SEEK_CUR);
	assert_int_equal(pread(fd, arraddnptr(made->file, size), size, 0), size);
	writer_destroy(writer);
}

static void free_lines(char ***lines)
{
	array_each(line, *lines)
		free(*line);
	arrfree(*lines);
}

static void unmake(struct made *made)
{
	free_lines(&made->lines);
	arrfree(made->file);
	arrfree(made->chunk_offsets);
	arrfree(made->lines_before_chunk);
	dictionary_deinit(&made->dictionary);
}

struct read_back {
	struct recording *recording;
	char **lines;
};

static void keep_line(void *context, const struct event *event)
{
	struct read_back *back = context;
	if (event->type == EVENT_SAMPLE || event->type == EVENT_SPAN)
		arrput(back->lines, describe(&back->recording->dictionary, event));
}

/* The recording is NULL if the file was refused. */
static struct read_back read_back(const uint8_t *file, size_t size)
{
	int fd = memfd_create("recording", 0);
	assert_int_equal(write(fd, file, size), size);
	struct read_back back = { 0 };
	AUTO_ERROR struct error *error = recording_open_fd(fd, "test", &back.recording);
	if (!error)
		assert_ok(recording_replay(back.recording, keep_line, &back));
	return back;
}

static void forget(struct read_back *back)
{
	free_lines(&back->lines);
	recording_close(back->recording);
}

static void assert_same_lines(char **first, char **second, size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_string_equal(first[i], second[i]);
}

TEST(what_is_written_is_read)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		AUTO(unmake) struct made made;
		make(&made, seed);
		AUTO(forget) struct read_back back = read_back(made.file, arrlenu(made.file));
		assert_true(back.recording && back.recording->complete);
		assert_int_equal(arrlen(back.lines), arrlen(made.lines));
		assert_same_lines(back.lines, made.lines, arrlenu(back.lines));
	}
}

TEST(a_cut_file_gives_its_beginning)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		AUTO(unmake) struct made made;
		make(&made, seed);
		size_t size = made.chunk_offsets[2] +
			      pick(&made, arrlen(made.file) - made.chunk_offsets[2]);
		AUTO(forget) struct read_back back = read_back(made.file, size);
		assert_true(back.recording && !back.recording->complete &&
			    !back.recording->damaged_bytes);
		assert_in_range(arrlen(back.lines), made.lines_before_chunk[2], arrlen(made.lines));
		assert_same_lines(back.lines, made.lines, arrlenu(back.lines));
	}
}

TEST(damage_costs_at_most_the_rest_of_its_chunk)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		AUTO(unmake) struct made made;
		make(&made, seed);
		size_t *offsets = made.chunk_offsets, *before = made.lines_before_chunk;
		made.file[offsets[1] + pick(&made, offsets[2] - offsets[1])] ^= 0xff;
		AUTO(forget) struct read_back back = read_back(made.file, arrlenu(made.file));
		assert_true(back.recording && !back.recording->complete &&
			    back.recording->damaged_bytes);

		size_t got = arrlenu(back.lines), last_chunk = arrlenu(made.lines) - before[2];
		assert_in_range(got, before[1] + last_chunk, arrlen(made.lines));
		assert_same_lines(back.lines, made.lines, got - last_chunk);
		assert_same_lines(back.lines + got - last_chunk, made.lines + before[2],
				  last_chunk);
	}
}

TEST(unknown_records_are_skipped_unless_they_must_be_understood)
{
	for (uint8_t tag = 100; tag <= 101; tag++) {
		AUTO(unmake) struct made made;
		make(&made, 0);
		ZSTD_CCtx *zstd = ZSTD_createCCtx();
		put_block(&made.file, zstd, (const uint8_t[]){ tag, 2, 7, 7 }, 4, false);
		ZSTD_freeCCtx(zstd);
		AUTO(forget) struct read_back back = read_back(made.file, arrlenu(made.file));
		assert_int_equal(arrlen(back.lines), tag == 100 ? arrlen(made.lines) : 0);
		assert_int_equal(back.recording && back.recording->complete, tag == 100);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_written_is_read),
		cmocka_unit_test(a_cut_file_gives_its_beginning),
		cmocka_unit_test(damage_costs_at_most_the_rest_of_its_chunk),
		cmocka_unit_test(unknown_records_are_skipped_unless_they_must_be_understood),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
