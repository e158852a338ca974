#include "analysis/scene.h"
#include "fleet/pusher.h"
#include "fleet/rows.h"

struct pushed {
	struct pusher pusher;
	char folder[32];
	double covered_ms;
	uint32_t last_s;
};

static int set_up(void **state)
{
	struct pushed *pushed = *state = xcalloc(1, sizeof *pushed);
	*pushed = (struct pushed){ .folder = "/tmp/dwell-spool-XXXXXX" };
	assert_non_null(mkdtemp(pushed->folder));
	pushed->pusher.sender.spool = (struct spool){ xstrdup(pushed->folder), 1 << 20, 0 };
	return 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct pushed *pushed = *state;
	pusher_deinit(&pushed->pusher);
	return rmdir(pushed->folder);
}

/* A bucket that came twice would replace itself on the server, so each must be a later one. */
static void take_bucket(struct pushed *pushed, struct byte_reader row)
{
	free(read_string(&row));
	uint32_t time_s = read_u32(&row);
	free(read_string(&row));
	read_bytes(&row, 3 * sizeof(uint64_t));
	pushed->covered_ms += read_u64(&row) / 1e6;
	assert_true(time_s > pushed->last_s);
	pushed->last_s = time_s;
}

static void empty_spool(struct pushed *pushed)
{
	struct spool *spool = &pushed->pusher.sender.spool;
	AUTO_ARRAY struct spooled *batches = spool_list(spool);
	array_each(batch, batches) {
		AUTO_ARRAY uint8_t *bytes = spool_read(spool, batch);
		spool_remove(spool, batch);
		for (struct byte_reader rows = byte_reader_of(bytes, arrlenu(bytes));
		     bytes_left(&rows);) {
			struct row_header header;
			memcpy(&header, read_bytes(&rows, sizeof header), sizeof header);
			size_t size = read_varint(&rows);
			const uint8_t *row = read_bytes(&rows, size);
			if (!header.is_stack)
				take_bucket(pushed, byte_reader_of(row, size));
		}
	}
}

/* What a trimmed file holds at one moment. */
struct stage {
	int from_s, to_s;
	int step_s; /* of the time of day, before its first chunk */
	uint64_t identity;
	bool is_last;
};

static struct error *push_stage(struct pushed *pushed, struct stage stage)
{
	SCENE scene = { .fd = memfd_create("scene", 0) };
	dictionary_init(&scene.dictionary);
	scene.writer = writer_create(scene.fd, &scene.dictionary);
	struct chunk chunk = { .start_ns = SCENE_START_NS + stage.from_s * NS_PER_S,
			       .realtime_ns =
				       SCENE_REALTIME_NS + (stage.from_s + stage.step_s) * NS_PER_S,
			       .earlier_ns = stage.from_s * NS_PER_S,
			       .identity = stage.identity + 1 };
	writer_add(scene.writer, &(struct event){ EVENT_CHUNK, .chunk = chunk });
	add_span(&scene, span_of(scene_thread(&scene, 1, 1, "app", "app"), 1e3 * stage.from_s,
				 1e3 * (stage.to_s - stage.from_s), 0, 0));
	scene_finish(&scene, 1e3 * stage.to_s);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", scene.fd);
	TRY(push_news(&pushed->pusher, path, stage.is_last));
	empty_spool(pushed);
	return NULL;
}

static void steps_of_the_clock_neither_repeat_nor_lose_time(void **state)
{
	struct pushed *pushed = *state;
	assert_ok(push_stage(pushed, (struct stage){ .to_s = 45 }));
	assert_ms(1e6 * pushed->covered_ms, 40e3);
	assert_ok(push_stage(pushed, (struct stage){ .from_s = 20, .to_s = 75, .step_s = 13 }));
	assert_ok(push_stage(
		pushed,
		(struct stage){ .from_s = 50, .to_s = 105, .step_s = -12, .is_last = true }));
	assert_ms(1e6 * pushed->covered_ms, 105e3);
	assert_int_equal(pushed->last_s, SCENE_REALTIME_NS / NS_PER_S + 110);
	assert_int_equal(pushed->pusher.missed_ns, 0);
}

static void time_that_left_the_file_is_told(void **state)
{
	struct pushed *pushed = *state;
	assert_ok(push_stage(pushed, (struct stage){ .to_s = 15 }));
	assert_ok(push_stage(pushed, (struct stage){ .from_s = 32, .to_s = 45, .is_last = true }));
	assert_ms(pushed->pusher.missed_ns, 22e3);
	assert_ms(1e6 * pushed->covered_ms, 23e3);
}

static void another_recording_of_that_name_is_not_pushed(void **state)
{
	struct pushed *pushed = *state;
	assert_ok(push_stage(pushed, (struct stage){ .to_s = 15 }));
	AUTO_ERROR struct error *error =
		push_stage(pushed, (struct stage){ .to_s = 45, .identity = 1 });
	assert_non_null(error);
	assert_int_equal(pushed->pusher.buckets, 1);
}

static void a_batch_that_cannot_be_opened_counts_as_lost(void **state)
{
	struct pushed *pushed = *state;
	struct spool *spool = &pushed->pusher.sender.spool;
	struct spooled batch = { "1.batch", 1, BATCH_TIMES };
	assert_null(spool_read(spool, &batch));
	assert_int_equal(spool->dropped, 0);
	AUTO_FREE char *path = xasprintf("%s/%s", pushed->folder, batch.name);
	assert_int_equal(symlink(batch.name, path), 0);
	assert_null(spool_read(spool, &batch));
	assert_int_equal(spool->dropped, 1);
}

#define WITH_SPOOL(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SPOOL(steps_of_the_clock_neither_repeat_nor_lose_time),
		WITH_SPOOL(time_that_left_the_file_is_told),
		WITH_SPOOL(another_recording_of_that_name_is_not_pushed),
		WITH_SPOOL(a_batch_that_cannot_be_opened_counts_as_lost),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
