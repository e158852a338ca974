#include "analysis/scene.h"
#include "recording/merge.h"

/* One that began ten seconds before any other scene, on another boot. */
static void play_earlier(struct scene *scene)
{
	*scene = (struct scene){ .fd = memfd_create("scene", 0) };
	dictionary_init(&scene->dictionary);
	scene->writer = writer_create(scene->fd, &scene->dictionary);
	struct chunk chunk = { .start_ns = SCENE_START_NS,
			       .realtime_ns = SCENE_REALTIME_NS - 10 * NS_PER_S,
			       .boot = scene_text(scene, "another") };
	writer_add(scene->writer, &(struct event){ EVENT_CHUNK, .chunk = chunk });
	scene_finish(scene, 1);
}

static struct recording *merge_after_earlier(const struct scene *scene)
{
	SCENE earlier;
	play_earlier(&earlier);
	AUTO_FREE char *first = xasprintf("/proc/self/fd/%d", earlier.fd);
	AUTO_FREE char *second = xasprintf("/proc/self/fd/%d", scene->fd);
	int fd = memfd_create("merged", 0);
	assert_ok(merge_recordings((char *[]){ first, second }, 2, fd));
	struct recording *merged;
	assert_ok(recording_open_fd(fd, "merged", &merged));
	return merged;
}

static void a_wait_from_before_a_member_does_not_crowd_out_its_others(void **state)
{
	(void)state;
	SCENE scene;
	scene_init(&scene);
	thread_id thread = scene_thread(&scene, 1, 1, "app", "app");
	add_span(&scene, span_of(thread, 0, 0, 0, 100));
	add_sample(&scene, (struct sample){ .thread = thread,
					    .state = STATE_BLOCKED,
					    .start_ns = SCENE_START_NS - from_ms(5000),
					    .duration_ns = from_ms(5010),
					    .threshold_ns = from_ms(20),
					    .user_stack = user_stack(&scene, "old"),
					    .kind = KIND_SLEEP });
	add_wait(&scene, thread, 10, 90, KIND_LOCK, "new");
	scene_finish(&scene, 100);

	AUTO(recording_cleanup) struct recording *merged = merge_after_earlier(&scene);
	AUTO(profile_cleanup) struct profile *profile = NULL;
	assert_ok(profile_create(merged, &scene.filter, &profile));
	assert_int_equal(arrlen(profile->shares), 2);
	array_each(share, profile->shares) {
		assert_ms(share->ns, share->situation.kind == KIND_LOCK ? 90 : 10);
		assert_ms(share->estimated_ns, 0);
	}
}

/* symbolize goes by it to decide whether a jitdump at a recorded path is the recorded one. */
static void members_of_several_boots_have_none_in_common(void **state)
{
	(void)state;
	SCENE scene;
	scene_init(&scene);
	scene_finish(&scene, 1);
	AUTO(recording_cleanup) struct recording *merged = merge_after_earlier(&scene);
	assert_int_equal(merged->first_chunk.boot, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_from_before_a_member_does_not_crowd_out_its_others),
		cmocka_unit_test(members_of_several_boots_have_none_in_common),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
