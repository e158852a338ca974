#include "analysis/requests/stretches.h"

#include "analysis/scene.h"

/* A loop that rests 200 us at a time, of which a drawn sample stands for ten. Nothing has turns. */
static void add_rounds(struct scene *scene, thread_id thread, int first, int count)
{
	for (int i = 0; i < count; i++) {
		int at = first + 10 * i;
		add_ticks(scene, thread, at, 4, user_stack(scene, "loop>work"));
		struct sample rest = { thread,
				       STATE_BLOCKED,
				       SCENE_START_NS + from_ms(at + 9),
				       from_ms(0.2),
				       from_ms(2),
				       user_stack(scene, "loop>take"),
				       .kind = KIND_CONDITION };
		writer_add(scene->writer, &(struct event){ EVENT_SAMPLE, .sample = rest });
	}
}

static struct stretch *stretches_of(struct scene *scene, double end)
{
	scene_finish(scene, end);
	AUTO(profile_cleanup) struct profile *profile = NULL;
	assert_ok(profile_create_detailed(scene->recording, &scene->filter, &profile));
	AUTO(slice_index_deinit) struct slice_index index;
	slice_index_init(&index, &profile->query);
	return list_stretches(profile_timeline(profile), &index);
}

static double length_ms(const struct stretch *stretch)
{
	return (stretch->window.to_ns - stretch->window.from_ns) / 1e6;
}

TEST(a_jobs_own_waits_are_part_of_its_stretch)
{
	SCENE scene;
	scene_init(&scene);
	thread_id thread = scene_thread(&scene, 1, 2, "worker", "app");
	add_span(&scene, span_of(thread, 0, 20, 0, 980));
	for (int at = 0; at < 1000; at += 100) {
		bool stalls = at == 300;
		add_wait(&scene, thread, at, stalls ? 48 : 98, KIND_CONDITION, "loop>take");
		if (stalls)
			add_wait(&scene, thread, at + 48, 50, KIND_SLEEP, "loop>job>retry");
		add_ticks(&scene, thread, at + 98, 1, user_stack(&scene, "loop>job"));
	}
	AUTO_ARRAY struct stretch *stretches = stretches_of(&scene, 1000);
	assert_int_equal(arrlen(stretches), 9);
	for (int i = 0; i < 9; i++) {
		assert_float_equal(length_ms(&stretches[i]), i == 3 ? 52 : 2, 1e-6);
		assert_true(stretches[i].weight == 1 && !stretches[i].is_estimated);
	}
}

TEST(a_gap_between_sampled_rests_is_a_stall_only_beyond_chance)
{
	SCENE scene;
	scene_init(&scene);
	thread_id thread = scene_thread(&scene, 1, 2, "worker", "app");
	add_span(&scene, span_of(thread, 0, 840, 0, 160));
	add_rounds(&scene, thread, 0, 40);
	add_ticks(&scene, thread, 400, 100, user_stack(&scene, "loop>stall"));
	add_rounds(&scene, thread, 600, 40);
	AUTO_ARRAY struct stretch *stretches = stretches_of(&scene, 1000);
	int stalls = 0;
	array_each(stretch, stretches) {
		assert_true(stretch->is_estimated);
		stalls += stretch->weight == 1;
		assert_float_equal(length_ms(stretch), stretch->weight == 1 ? 208 : 0.9, 0.5);
	}
	assert_int_equal(stalls, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_jobs_own_waits_are_part_of_its_stretch),
		cmocka_unit_test(a_gap_between_sampled_rests_is_a_stall_only_beyond_chance),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
