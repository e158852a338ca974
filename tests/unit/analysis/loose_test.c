#include "analysis/loose.h"
#include "analysis/scene.h"

/* One wait fills the first span and 30 ms of the second. */
static void play(struct scene *scene)
{
	scene_init(scene);
	thread_id thread = scene_thread(scene, 1, 1, "app", "app");
	add_span(scene, span_of(thread, 0, 0, 0, 100));
	add_span(scene, span_of(thread, 100, 50, 10, 40));
	add_wait(scene, thread, 0, 130, KIND_SLEEP, "long");
	add_wait(scene, thread, 150, 0.1, KIND_LOCK, "short");
	scene_finish(scene, 200);
}

TEST(exact_waits_are_taken_out_of_each_span_that_they_reach)
{
	SCENE scene;
	play(&scene);
	scene.filter.from = (struct moment){ MOMENT_OFFSET, from_ms(50) };
	AUTO_ARRAY struct loose_span *spans = NULL;
	assert_ok(find_loose_spans(scene_profile(&scene), &spans));
	assert_int_equal(arrlen(spans), 1);
	assert_int_equal(spans->start_ns, SCENE_START_NS + from_ms(100));
	assert_ms(spans->state_ns[STATE_RUNNING], 50);
	assert_ms(spans->state_ns[STATE_RUNNABLE], 10);
	assert_ms(spans->state_ns[STATE_BLOCKED], 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exact_waits_are_taken_out_of_each_span_that_they_reach),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
