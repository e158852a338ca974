#include <sqlite3.h>

#include "analysis/counted.h"
#include "render/exports/exports.h"
#include "render/exports/schedule.h"

#define SCHEDULE AUTO(schedule_deinit) struct schedule

/* It waits 1 ms for CPU 0, and has that until it exits. */
static thread_id add_runner(struct scene *scene, uint32_t pid, uint32_t tid, double start,
			    double end)
{
	thread_id id = scene_thread(scene, pid, tid, "runner", "./app");
	struct turn turn = { .thread = id,
			     .start_ns = SCENE_START_NS + from_ms(start),
			     .runnable_ns = from_ms(1) };
	writer_add(scene->writer, &(struct event){ EVENT_TURN, .turn = turn });
	add_span(scene, span_of(id, start - 1, end - start, 1, 0));
	return id;
}

static struct move find_switch_to(const struct schedule *schedule, thread_id id)
{
	array_each(move, schedule->moves)
		if (move->type == MOVE_SWITCH && move->thread == id)
			return *move;
	fail_msg("thread %u never runs", id);
	return (struct move){ 0 };
}

TEST(a_turn_that_overlaps_the_next_leaves_its_cpu)
{
	SCENE scene;
	scene_init_with(&scene, true);
	thread_id first = add_runner(&scene, 1, 1, 10, 30);
	thread_id second = add_runner(&scene, 1, 2, 20, 40.01);
	thread_id third = add_runner(&scene, 1, 3, 40, 50);
	SCHEDULE schedule;
	assert_ok(schedule_init(&schedule, scene_finish(&scene, 100)));
	assert_int_equal(schedule.no_cpu, 2);
	assert_int_equal(find_switch_to(&schedule, first).cpu, 3);
	assert_int_equal(find_switch_to(&schedule, second).cpu, 0);
	assert_int_equal(find_switch_to(&schedule, third).other, second);
	assert_int_equal(find_switch_to(&schedule, third).state, STATE_DEAD);
}

TEST(a_tid_that_is_used_again_is_another_thread)
{
	SCENE scene;
	scene_init_with(&scene, true);
	thread_id worker = add_runner(&scene, 1, 7, 10, 20);
	thread_id child = add_runner(&scene, 7, 7, 30, 40);
	SCHEDULE schedule;
	assert_ok(schedule_init(&schedule, scene_finish(&scene, 100)));
	assert_int_equal(schedule.tasks[worker].tid, 7);
	assert_int_equal(schedule.tasks[child].tid, 7 + REUSED_ID_STEP);
	assert_int_equal(schedule.tasks[child].pid, 7 + REUSED_ID_STEP);
}

static size_t trace_bytes(double running_ms)
{
	SCENE scene;
	scene_init_with(&scene, true);
	add_runner(&scene, 1, 1, 10, 10 + running_ms);
	AUTO_FREE char *bytes = NULL;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);
	assert_ok(render_perfetto(out, scene_finish(&scene, 20 + running_ms)));
	fclose(out);
	return size;
}

TEST(a_long_run_gets_coarser_samples_and_no_larger_trace)
{
	assert_true(trace_bytes(20 * 60e3) < trace_bytes(3 * 60e3));
}

static void assert_answer(sqlite3 *database, const char *query, const char *expected)
{
	sqlite3_stmt *statement;
	assert_int_equal(sqlite3_prepare_v2(database, query, -1, &statement, NULL), SQLITE_OK);
	assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
	assert_string_equal((const char *)sqlite3_column_text(statement, 0), expected);
	sqlite3_finalize(statement);
}

TEST(the_database_has_single_turns_and_no_zero_for_what_went_uncounted)
{
	SCENE scene;
	AUTO_FREE char *bytes = NULL;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);
	assert_ok(render_sqlite(out, counted_scene(&scene)));
	fclose(out);
	sqlite3 *database;
	sqlite3_open(":memory:", &database);
	sqlite3_deserialize(database, "main", (unsigned char *)bytes, size, size, 0);
	assert_answer(database, "SELECT group_concat(start_ns || ':' || value) FROM turn_counts",
		      "0:400.0,40000000:1200.0");
	assert_answer(database,
		      "SELECT quote(value) || short FROM thread_counts WHERE thread = 'child'",
		      "NULL1");
	assert_answer(database, "SELECT reason FROM counters WHERE total IS NULL", "no PMU");
	sqlite3_close(database);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_turn_that_overlaps_the_next_leaves_its_cpu),
		cmocka_unit_test(a_tid_that_is_used_again_is_another_thread),
		cmocka_unit_test(a_long_run_gets_coarser_samples_and_no_larger_trace),
		cmocka_unit_test(the_database_has_single_turns_and_no_zero_for_what_went_uncounted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
