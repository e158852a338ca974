#include "unit.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"
#include "recording/compaction.h"
#include "recording/rewrite.h"
#include "recording/writer.h"

enum {
	CHUNKS = 200,
	LIMIT_BYTES = 4000,
};

/* Chunks of one second each, with 1 ns of steal. */
static void write_recording(const char *path, uint64_t max_bytes)
{
	AUTO(output_file_deinit) struct output_file file;
	assert_ok(output_file_init(&file, path));
	assert_ok(output_file_place(&file));
	AUTO(retention_deinit) struct retention retention;
	retention_init(&retention, &file, max_bytes, 0);
	AUTO(dictionary_deinit) struct dictionary dictionary;
	dictionary_init(&dictionary);
	struct writer *writer = writer_create_retaining(&retention, &dictionary);
	for (uint64_t i = 0; i < CHUNKS; i++) {
		struct chunk chunk = { .start_ns = (i + 1) * NS_PER_S,
				       .earlier_ns = i * NS_PER_S,
				       .earlier_steal_ns = i };
		struct checkpoint checkpoint = { .time_ns = (i + 2) * NS_PER_S, .steal_ns = 1 };
		writer_add(writer, &(struct event){ .type = EVENT_CHUNK, .chunk = chunk });
		writer_add(writer,
			   &(struct event){ .type = EVENT_CHECKPOINT, .checkpoint = checkpoint });
		assert_ok(writer_flush(writer));
		struct stat status;
		assert_int_equal(stat(path, &status), 0);
		assert_true(!max_bytes || (uint64_t)status.st_size <= max_bytes);
	}
	writer_destroy(writer);
}

static void count_event(void *count, const struct event *event)
{
	(void)event;
	++*(int *)count;
}

static void check_trimmed(const char *path)
{
	AUTO(recording_cleanup) struct recording *whole = NULL, *tail = NULL;
	assert_ok(recording_open(path, &whole));
	assert_in_range(whole->file_bytes, LIMIT_BYTES / 2, LIMIT_BYTES);
	assert_int_equal(whole->end_ns, (CHUNKS + 1) * NS_PER_S);
	assert_int_equal(whole->steal_ns, (whole->end_ns - whole->start_ns) / NS_PER_S);

	assert_ok(recording_open_tail(path, NS_PER_S, &tail));
	assert_int_equal(tail->start_ns, whole->start_ns);
	assert_int_equal(tail->end_ns, whole->end_ns);
	assert_int_equal(tail->steal_ns, whole->steal_ns);
	int events = 0;
	assert_ok(recording_replay(tail, count_event, &events));
	assert_in_range(events, 2, 10);
}

static stack_id same_stack(void *context, stack_id stack, uint64_t time_ns)
{
	(void)context;
	(void)time_ns;
	return stack;
}

static void a_write_or_rewrite_makes_room_for_itself(void **state)
{
	(void)state;
	char folder[] = "/tmp/dwell-test-XXXXXX";
	assert_non_null(mkdtemp(folder));
	AUTO_FREE char *path = xasprintf("%s/rec", folder);
	write_recording(path, LIMIT_BYTES);
	check_trimmed(path);
	unlink(path);

	write_recording(path, 0);
	AUTO(recording_cleanup) struct recording *recording = NULL;
	int fd = open(path, O_RDONLY);
	assert_ok(recording_open_fd(fd, path, &recording));
	assert_ok(rewrite_recording(recording, fd, same_stack, NULL, path, LIMIT_BYTES));
	check_trimmed(path);
	unlink(path);
	assert_int_equal(rmdir(folder), 0);
}

static void compaction_keeps_just_what_is_held(void **state)
{
	(void)state;
	AUTO(dictionary_deinit) struct dictionary dictionary;
	dictionary_init(&dictionary);
	dictionary_add_word(&dictionary, 0, "gone");
	struct process process = { .pid = 2,
				   .argv = dictionary_add_word(
					   &dictionary, dictionary_add_word(&dictionary, 0, "ls"),
					   "-l") };
	dictionary_add(&dictionary, TABLE_THREAD, &(struct thread){ .tid = 1 });
	struct thread thread = { .tid = 2,
				 .process = dictionary_add(&dictionary, TABLE_PROCESS, &process) };
	thread_id held = dictionary_add(&dictionary, TABLE_THREAD, &thread);

	struct compaction compaction;
	compaction_init(&compaction, &dictionary);
	compaction_keep(&compaction, TABLE_THREAD, &held);
	compaction_finish(&compaction);

	assert_int_equal(dictionary_entries(&dictionary), TABLE_COUNT + 6);
	assert_int_equal(dictionary.threads[held].tid, 2);
	struct words argv =
		dictionary.words[dictionary.processes[dictionary.threads[held].process].argv];
	assert_string_equal(dictionary_text(&dictionary, argv.last), "-l");
	assert_string_equal(dictionary_text(&dictionary, dictionary.words[argv.before].last), "ls");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_write_or_rewrite_makes_room_for_itself),
		cmocka_unit_test(compaction_keeps_just_what_is_held),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
