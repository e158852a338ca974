/* A bad hour, in made-up time. */
#include "unit.h"

#include <glob.h>

#include "base/clock.h"
#include "base/containers.h"
#include "recorder/flight.h"
#include "recording/recording.h"

enum {
	SECONDS = 600,
	WORST_SECOND = 333
};

struct rig {
	char folder[32], *path;
	struct output_file file;
	struct retention retention;
	struct journal journal;
	struct flight flight;
};

static void rig_init(struct rig *rig, uint64_t slow_ns)
{
	*rig = (struct rig){ .folder = "/tmp/dwell-flight-XXXXXX" };
	assert_non_null(mkdtemp(rig->folder));
	rig->path = xasprintf("%s/a.rec", rig->folder);
	assert_ok(output_file_init(&rig->file, rig->path));
	retention_init(&rig->retention, &rig->file, 0, 0);
	journal_init(&rig->journal, &rig->retention);
	assert_ok(flight_init(&rig->flight, &rig->retention, &rig->journal, slow_ns));
}

/* The saved files must be gone. */
static void rig_deinit(struct rig *rig)
{
	flight_deinit(&rig->flight);
	journal_deinit(&rig->journal);
	retention_deinit(&rig->retention);
	output_file_deinit(&rig->file);
	assert_int_equal(rmdir(rig->folder), 0);
	free(rig->path);
}

static void record_second(struct flight *flight, uint64_t second, uint64_t duration_ns)
{
	struct journal *journal = flight->journal;
	uint64_t end_ns = second * NS_PER_S;
	journal_start_chunk(journal, (struct chunk){ 0 }, end_ns - NS_PER_S);
	struct observed_request seen = { .start_ns = end_ns - duration_ns,
					 .end_ns = end_ns,
					 .weight = 1 };
	struct exchange request = { .start_ns = seen.start_ns, .duration_ns = duration_ns };
	writer_add(journal->writer, &(struct event){ EVENT_REQUEST, .request = request });
	flight_notice(flight, &seen);
	writer_add(journal->writer,
		   &(struct event){ EVENT_CHECKPOINT, .checkpoint.time_ns = end_ns });
	journal->checkpoint_ns = end_ns;
	assert_ok(writer_flush(journal->writer));
	flight_tend(flight);
}

static void find_longest(void *context, const struct event *event)
{
	uint64_t *longest_ns = context;
	if (event->type == EVENT_REQUEST)
		*longest_ns = MAX(*longest_ns, event->request.duration_ns);
}

static uint64_t longest_in(const char *path)
{
	AUTO(recording_cleanup) struct recording *recording = NULL;
	uint64_t longest_ns = 0;
	assert_ok(recording_open(path, &recording));
	assert_ok(recording_replay(recording, find_longest, &longest_ns));
	assert_true(recording->complete);
	assert_in_range(recording->end_ns - recording->start_ns, NS_PER_S, 8 * NS_PER_S);
	return longest_ns;
}

/* Returns how many files there are, and removes them. Each has a request of at least `least_ns`. */
static size_t fly(uint64_t seconds, uint64_t least_ns, uint64_t *worst_ns)
{
	struct rig rig;
	rig_init(&rig, 100 * NS_PER_MS);
	AUTO_FREE char *pattern = xasprintf("%s/a.slow-*", rig.folder);
	for (uint64_t second = 2; second < seconds; second++) {
		uint64_t ms = second == WORST_SECOND ? 900 : second % 20 == 0 ? 300 : 200;
		record_second(&rig.flight, second, ms * NS_PER_MS);
	}

	glob_t found;
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	size_t count = found.gl_pathc;
	for (size_t i = 0; i < count; i++) {
		uint64_t longest_ns = longest_in(found.gl_pathv[i]);
		assert_true(longest_ns >= least_ns);
		*worst_ns = MAX(*worst_ns, longest_ns);
		unlink(found.gl_pathv[i]);
	}
	globfree(&found);
	rig_deinit(&rig);
	return count;
}

TEST(the_slowest_are_kept_in_a_bounded_number_of_files)
{
	uint64_t worst_ns = 0;
	assert_int_equal(fly(SECONDS, 300 * NS_PER_MS, &worst_ns), MAX_SLOW_FILES);
	assert_int_equal(worst_ns, 900 * NS_PER_MS);
}

TEST(slow_requests_that_come_together_share_a_file)
{
	uint64_t worst_ns = 0;
	assert_int_equal(fly(32, 200 * NS_PER_MS, &worst_ns), 5);
}

TEST(a_request_that_hangs_is_saved_before_it_ends)
{
	struct rig rig;
	rig_init(&rig, 3 * NS_PER_S);
	AUTO_FREE char *saved = xasprintf("%s/a.slow-1.rec", rig.folder);
	struct observed_request open = { .connection = 7,
					 .start_ns = NS_PER_S,
					 .end_ns = 2 * NS_PER_S,
					 .flags = REQUEST_OPEN | REQUEST_UNANSWERED };
	struct observed_request answered = open;
	answered.flags = 0;
	answered.weight = 1;
	flight_notice(&rig.flight, &open);
	flight_notice(&rig.flight, &answered);
	open.connection = 8;
	open.start_ns = 10 * NS_PER_S;
	for (uint64_t second = 2; second <= 16; second++) {
		open.end_ns = second * NS_PER_S;
		if (second == 11)
			flight_notice(&rig.flight, &open);
		record_second(&rig.flight, second, NS_PER_MS);
		assert_int_equal(access(saved, F_OK) == 0, second >= 15);
	}
	assert_int_equal(unlink(saved), 0);
	rig_deinit(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_slowest_are_kept_in_a_bounded_number_of_files),
		cmocka_unit_test(slow_requests_that_come_together_share_a_file),
		cmocka_unit_test(a_request_that_hangs_is_saved_before_it_ends),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
