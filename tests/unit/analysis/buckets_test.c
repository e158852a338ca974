#include "analysis/profile/buckets.h"
#include "analysis/scene.h"

static const char *const phases[] = { "first", "second", "third" };

/* One worker runs another function in each bucket. Another runs all along, but has no sample. */
static struct bucket_entry *play(struct scene *scene, double busy_ms, double unsampled_ms)
{
	scene_init(scene);
	thread_id busy = scene_thread(scene, 1, 2, "worker", "app");
	thread_id quiet = scene_thread(scene, 1, 3, "worker", "app");
	for (int i = 0; i < 3; i++) {
		add_span(scene, span_of(busy, 10e3 * i, busy_ms, 0, 10e3 - busy_ms));
		add_ticks(scene, busy, 10e3 * i, busy_ms / 2, user_stack(scene, phases[i]));
		add_span(scene, span_of(quiet, 10e3 * i, unsampled_ms, 0, 10e3 - unsampled_ms));
	}
	AUTO_ARRAY struct bucket_entry *all = NULL;
	assert_ok(list_buckets(scene_finish(scene, 30e3), &all));
	struct bucket_entry *running = NULL;
	array_each(entry, all)
		if (entry->key.state == STATE_RUNNING)
			arrput(running, *entry);
	return running;
}

TEST(each_bucket_has_what_ran_in_it)
{
	SCENE scene;
	AUTO_ARRAY struct bucket_entry *entries = play(&scene, 1000, 1);
	assert_int_equal(arrlen(entries), 6);
	array_each(entry, entries) {
		assert_ms(entry->ns, entry->key.gap ? 1 : 1000);
		assert_ms(entry->estimated_ns, entry->ns / 1e6);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_bucket_has_what_ran_in_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
