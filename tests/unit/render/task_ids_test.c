#include "analysis/scene.h"
#include "render/exports/schedule.h"

#define EACH 500

/* As from many hosts: processes with one pid, and threads with no id at all. */
static void ids_stay_distinct_and_within_31_bits(void **state)
{
	(void)state;
	SCENE scene;
	scene_init(&scene);
	for (uint32_t i = 0; i < 2 * EACH; i++) {
		struct process process = { .start_ns = SCENE_START_NS + i, .pid = i % 2 * 7 };
		struct thread thread = { .process = dictionary_add(&scene.dictionary, TABLE_PROCESS,
								   &process),
					 .tid = process.pid };
		add_span(&scene, span_of(dictionary_add(&scene.dictionary, TABLE_THREAD, &thread),
					 0, 1, 0, 0));
	}
	scene_finish(&scene, 1);
	AUTO(schedule_deinit) struct schedule schedule;
	assert_ok(schedule_init(&schedule, scene.profile));
	struct {
		uint32_t key;
	} *seen = NULL;
	array_each(thread, scene.profile->threads) {
		const struct task *task = &schedule.tasks[thread->id];
		assert_in_range(task->pid, 1, INT32_MAX);
		assert_in_range(task->tid, 1, INT32_MAX);
		hmputs(seen, (typeof(*seen)){ task->tid });
	}
	assert_int_equal(hmlen(seen), 2 * EACH);
	hmfree(seen);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		ids_stay_distinct_and_within_31_bits) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
