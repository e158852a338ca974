#include "analysis/profile/profile.h"
#include "analysis/scene.h"

/* A long wait, four short ones, then 40 ticks and 20 ms of lost ones. */
static void play(struct scene *scene)
{
	scene_init(scene);
	thread_id thread = scene_thread(scene, 1, 1, "app", "app");
	struct span span = span_of(thread, 0, 100, 0, 105);
	span.lost_ns[STATE_RUNNING] = from_ms(20);
	add_span(scene, span);
	add_wait(scene, thread, 0, 100, KIND_SLEEP, "long");
	for (int i = 0; i < 4; i++)
		add_wait(scene, thread, 100 + i, 0.1, KIND_LOCK, "short");
	add_ticks(scene, thread, 105, 40, user_stack(scene, "work"));
	scene_finish(scene, 205);
}

static struct weighted_sample *checked_samples(const struct profile *profile)
{
	struct weighted_sample *samples;
	assert_ok(list_samples(profile, &samples, NULL));
	array_each(share, profile->shares) {
		double ns = 0, waits = 0;
		array_each(sample, samples) {
			ns += sample->share == share ? sample->ns : 0;
			waits += sample->share == share ? sample->waits : 0;
		}
		assert_ms(ns, share->ns / 1e6);
		assert_float_equal(waits, share->waits, 0.001);
	}
	return samples;
}

TEST(samples_have_their_times_and_scaled_weights)
{
	SCENE scene;
	play(&scene);
	AUTO_ARRAY struct weighted_sample *samples = checked_samples(scene.profile);
	size_t counts[3] = { 0 };
	array_each(sample, samples) {
		counts[sample->type]++;
		if (sample->share->situation.kind == KIND_LOCK)
			assert_ms(sample->ns, 1.25);
		if (sample->type == SLICE_SPREAD)
			assert_int_equal(sample->share->gap, GAP_LOST);
	}
	assert_memory_equal(counts, ((size_t[]){ 1, 44, 1 }), sizeof counts);
	/* What was lost lies where the ticks stop. */
	assert_int_equal(arrlast(samples).type, SLICE_SPREAD);
	assert_int_equal(arrlast(samples).end_ns, SCENE_START_NS + from_ms(205));
}

TEST(a_range_cuts_a_wait_but_not_its_length)
{
	SCENE scene;
	play(&scene);
	scene.filter.from = (struct moment){ MOMENT_OFFSET, from_ms(60) };
	scene.filter.kinds = 1 << KIND_SLEEP;
	AUTO_ARRAY struct weighted_sample *samples = checked_samples(scene_profile(&scene));
	assert_int_equal(arrlen(samples), 1);
	assert_ms(samples->end_ns - samples->start_ns, 40);
	assert_ms(samples->length_ns, 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_have_their_times_and_scaled_weights),
		cmocka_unit_test(a_range_cuts_a_wait_but_not_its_length),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
