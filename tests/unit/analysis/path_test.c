#include "analysis/path/explanation.h"
#include "scene.h"

#define MOST_THREADS 8
#define STORY AUTO(story_deinit) struct story

struct story {
	struct scene scene;
	struct {
		uint64_t wait;
		struct span span;
	} lives[MOST_THREADS];
	bool has_one_cpu;
	struct explanation explanation;
};

static void story_init(struct story *story)
{
	*story = (struct story){ 0 };
	scene_init_with(&story->scene, true);
}

static void story_deinit(struct story *story)
{
	explanation_deinit(&story->explanation);
	scene_deinit(&story->scene);
}

/* The thread is off its CPU from `left`, is woken at `woken`, and runs from `start`. */
static void add_turn(struct story *story, thread_id id, double left, double woken, double start,
		     thread_id waker)
{
	struct turn turn = { .thread = id,
			     .cpu = story->has_one_cpu ? 0 : id,
			     .start_ns = SCENE_START_NS + from_ms(start),
			     .runnable_ns = from_ms(start) - from_ms(woken),
			     .blocked_ns = from_ms(woken) - from_ms(left),
			     .wait = story->lives[id].wait++,
			     .waker_type = waker	  ? WAKER_THREAD
					   : woken > left ? WAKER_INTERRUPT
							  : WAKER_UNKNOWN,
			     .waker = waker };
	writer_add(story->scene.writer, &(struct event){ EVENT_TURN, .turn = turn });
	story->lives[id].span.state_ns[STATE_RUNNABLE] += turn.runnable_ns;
	story->lives[id].span.state_ns[STATE_BLOCKED] += turn.blocked_ns;
}

/* A process of its own. The first is the target. */
static thread_id add_life(struct story *story, const char *name, double start, double end,
			  thread_id parent)
{
	uint32_t pid = dictionary_size(&story->scene.dictionary, TABLE_THREAD);
	thread_id id = scene_thread(&story->scene, pid, pid, name, name);
	story->lives[id].span = span_of(id, start, end - start, 0, 0);
	add_turn(story, id, start, start, start, parent);
	return id;
}

/* Of the thread's next turn. */
static void sample_wait(struct story *story, thread_id id, double left, double woken,
			enum wait_kind kind, const char *frames)
{
	add_sample(&story->scene, (struct sample){ .thread = id,
						   .state = STATE_BLOCKED,
						   .start_ns = SCENE_START_NS + from_ms(left),
						   .duration_ns = from_ms(woken - left),
						   .threshold_ns = from_ms(1),
						   .user_stack = user_stack(&story->scene, frames),
						   .kind = kind,
						   .wait = story->lives[id].wait });
}

static void await(struct story *story, thread_id id, double left, double woken, thread_id waker)
{
	add_turn(story, id, left, woken, woken, waker);
}

static void work(struct story *story, thread_id id, double start, double end, const char *frames)
{
	add_ticks(&story->scene, id, start + 1, (int)(end - start) / 2,
		  user_stack(&story->scene, frames));
}

static void explain(struct story *story)
{
	struct scene *scene = &story->scene;
	explanation_deinit(&story->explanation);
	assert_ok(explanation_init(&story->explanation, scene->recording, scene_profile(scene),
				   &(struct filter){ 0 }, NULL));
	double sum_ns = 0;
	array_each(part, story->explanation.parts)
		sum_ns += part->ns;
	assert_ms(sum_ns, path_wall_ns(&story->explanation.path) / 1e6);
}

static void finish(struct story *story, double end)
{
	for (thread_id id = 1; id < MOST_THREADS && story->lives[id].span.thread; id++) {
		struct span span = story->lives[id].span;
		span.state_ns[STATE_RUNNING] -=
			span.state_ns[STATE_RUNNABLE] + span.state_ns[STATE_BLOCKED];
		span.switches = story->lives[id].wait;
		add_span(&story->scene, span);
	}
	scene_finish(&story->scene, end);
	explain(story);
}

static double time_in(const struct story *story, const char *function)
{
	const struct dictionary *dictionary = &story->scene.recording->dictionary;
	double ns = 0;
	array_each(part, story->explanation.parts) {
		frame_id leaf = dictionary->stacks[part->key.stack].leaf;
		if (!strcmp(dictionary_text(dictionary, dictionary->frames[leaf].function),
			    function))
			ns += part->ns;
	}
	return ns;
}

static struct prediction with_cut(const struct story *story, const char *function, double share)
{
	AUTO_ARRAY struct cut *cuts = NULL;
	arrput(cuts, ((struct cut){ function, share }));
	return predict(&story->explanation.path, cuts);
}

#define assert_bounds(answer, low, high)                                                           \
	do {                                                                                       \
		struct prediction bounds = answer;                                                 \
		assert_ms(bounds.low_ns, low);                                                     \
		assert_ms(bounds.high_ns, high);                                                   \
	} while (0)

TEST(a_waker_is_followed_back_to_the_start_of_the_wait)
{
	STORY story;
	story_init(&story);
	thread_id client = add_life(&story, "client", 0, 100, 0);
	thread_id server = add_life(&story, "server", 0, 200, 0);
	work(&story, client, 0, 40, "ask");
	add_turn(&story, client, 40, 90, 100, server);
	work(&story, server, 0, 60, "think");
	sample_wait(&story, server, 60, 90, KIND_SLEEP, "nap");
	await(&story, server, 60, 90, 0);
	finish(&story, 200);
	assert_ms(time_in(&story, "ask"), 40);
	assert_ms(time_in(&story, "think"), 20);
	assert_ms(time_in(&story, "nap"), 30);
	assert_bounds(with_cut(&story, "nap", 0.5), 85, 85);
	assert_bounds(with_cut(&story, "ask", 1), 100, 100);
	/* The answer is then there before the client asks for it. */
	assert_bounds(with_cut(&story, "[tn]*", 1), 40, 50);

	story.scene.filter.to = (struct moment){ MOMENT_OFFSET, from_ms(70) };
	explain(&story);
	assert_ms(time_in(&story, "nap"), 10);
	assert_bounds(with_cut(&story, "nap", 0.5), 65, 65);
}

TEST(the_last_child_is_followed_to_its_fork_until_another_is_last)
{
	STORY story;
	story_init(&story);
	thread_id make = add_life(&story, "make", 0, 102, 0);
	thread_id quick = add_life(&story, "quick", 1, 61, make);
	thread_id slow = add_life(&story, "slow", 1, 101, make);
	await(&story, make, 2, 61, quick);
	await(&story, make, 62, 101, slow);
	work(&story, quick, 1, 61, "little");
	work(&story, slow, 1, 101, "much");
	finish(&story, 102);
	assert_ms(time_in(&story, "much"), 100);
	assert_ms(time_in(&story, "little"), 0);
	assert_bounds(with_cut(&story, "little", 0.5), 102, 102);
	assert_bounds(with_cut(&story, "much", 0.25), 77, 77);
	assert_bounds(with_cut(&story, "much", 0.9), 63, 63);
}

TEST(a_child_that_woke_nobody_must_still_be_waited_for)
{
	STORY story;
	story_init(&story);
	thread_id parent = add_life(&story, "parent", 0, 102, 0);
	thread_id quick = add_life(&story, "quick", 1, 61, parent);
	thread_id slow = add_life(&story, "slow", 1, 101, parent);
	await(&story, parent, 2, 101, slow);
	work(&story, quick, 1, 61, "little");
	work(&story, slow, 1, 101, "much");
	finish(&story, 102);
	assert_bounds(with_cut(&story, "much", 0.9), 62, 62);
}

TEST(a_parent_that_worked_meanwhile_keeps_that_time)
{
	STORY story;
	story_init(&story);
	thread_id parent = add_life(&story, "parent", 0, 100, 0);
	thread_id logger = add_life(&story, "logger", 1, 100, parent);
	work(&story, parent, 0, 90, "solve");
	await(&story, parent, 90, 100, logger);
	finish(&story, 100);
	assert_ms(time_in(&story, "solve"), 90);
}

TEST(a_wait_for_the_cpu_shrinks_with_the_work_that_had_it)
{
	STORY story;
	story_init(&story);
	story.has_one_cpu = true;
	thread_id waiter = add_life(&story, "waiter", 0, 100, 0);
	thread_id hog = add_life(&story, "hog", 10, 90, 0);
	add_turn(&story, waiter, 10, 10, 90, 0);
	work(&story, hog, 10, 90, "spin");
	finish(&story, 100);
	assert_ms(time_in(&story, "spin"), 0);
	assert_bounds(with_cut(&story, "spin", 0.5), 60, 60);
}

TEST(a_lock_does_not_tie_a_thread_to_its_holders_clock)
{
	STORY story;
	story_init(&story);
	thread_id waiter = add_life(&story, "waiter", 0, 100, 0);
	thread_id holder = add_life(&story, "holder", 0, 200, 0);
	work(&story, waiter, 0, 80, "solve");
	sample_wait(&story, waiter, 80, 100, KIND_LOCK, "take");
	await(&story, waiter, 80, 100, holder);
	work(&story, holder, 0, 200, "hold");
	finish(&story, 200);
	assert_bounds(with_cut(&story, "solve", 0.5), 60, 60);
	assert_bounds(with_cut(&story, "hold", 0.5), 80, 90);
}

TEST(short_waits_take_the_mix_of_short_waits)
{
	STORY story;
	story_init(&story);
	thread_id id = add_life(&story, "app", 0, 100, 0);
	sample_wait(&story, id, 0, 50, KIND_SLEEP, "long");
	await(&story, id, 0, 50, 0);
	sample_wait(&story, id, 60, 60.5, KIND_DISK, "short");
	await(&story, id, 60, 60.5, 0);
	await(&story, id, 70, 70.5, 0);
	finish(&story, 100);
	assert_ms(time_in(&story, "long"), 50);
	assert_ms(time_in(&story, "short"), 1);
	array_each(part, story.explanation.parts)
		if (part->key.kind)
			assert_ms(part->estimated_ns, part->key.kind == KIND_DISK ? 0.5 : 0);
}

TEST(a_kind_takes_what_the_waker_did_during_such_waits)
{
	STORY story;
	story_init(&story);
	thread_id waiter = add_life(&story, "waiter", 0, 100, 0);
	thread_id holder = add_life(&story, "holder", 0, 200, 0);
	work(&story, waiter, 0, 80, "solve");
	sample_wait(&story, waiter, 80, 100, KIND_LOCK, "take");
	await(&story, waiter, 80, 100, holder);
	work(&story, holder, 0, 200, "hold");
	finish(&story, 200);
	explanation_deinit(&story.explanation);
	assert_ok(explanation_init(&story.explanation, story.scene.recording, story.scene.profile,
				   &(struct filter){ .kinds = 1 << KIND_LOCK }, NULL));
	assert_ms(time_in(&story, "hold"), 20);
	assert_ms(story.explanation.passed_over_ns, 80);
	AUTO(path_deinit) struct path path;
	path_init_within(
		&path, &story.explanation.timeline, waiter,
		(struct window){ SCENE_START_NS + from_ms(75), SCENE_START_NS + from_ms(90) });
	assert_int_equal(arrlen(path.steps), 2);
	assert_int_equal(path.steps[0].thread, holder);
}

TEST(a_brief_child_has_on_the_path_the_stack_that_the_report_gives_it)
{
	STORY story;
	story_init(&story);
	thread_id parent = add_life(&story, "parent", 0, 20, 0);
	for (int start = 2; start <= 12; start += 10) {
		thread_id child = add_life(&story, "child", start, start + 2, parent);
		await(&story, parent, start, start + 2, child);
	}
	work(&story, 2, 2, 4, "job");
	finish(&story, 20);
	assert_ms(total_of(story.scene.profile, "job"), 4);
	assert_ms(time_in(&story, "job"), 4);
}

TEST(only_the_part_without_turns_is_untraced)
{
	STORY story;
	story_init(&story);
	thread_id id = add_life(&story, "app", 0, 100, 0);
	sample_wait(&story, id, 10, 20, KIND_SLEEP, "seen");
	await(&story, id, 10, 20, 0);
	sample_wait(&story, id, 30, 50, KIND_PIPE, "unseen");
	story.lives[id].wait++;
	story.lives[id].span.state_ns[STATE_BLOCKED] += from_ms(20);
	sample_wait(&story, id, 60, 70, KIND_SLEEP, "seen");
	await(&story, id, 60, 70, 0);
	finish(&story, 100);
	assert_ms(story.explanation.path.untraced_ns, 40);
	assert_ms(time_in(&story, "unseen"), 20);
	assert_ms(time_in(&story, "seen"), 20);
	assert_false(path_is_traced(&story.explanation.path));
}

TEST(cycles_of_wakers_and_parents_end)
{
	STORY story;
	story_init(&story);
	thread_id a = add_life(&story, "a", 0, 100, 0);
	thread_id b = add_life(&story, "b", 0, 100, 0);
	thread_id hen = scene_thread(&story.scene, 3, 3, "hen", "hen");
	thread_id egg = add_life(&story, "egg", 80, 80, hen);
	story.lives[hen].span = span_of(hen, 80, 20, 0, 0);
	add_turn(&story, hen, 80, 80, 80, egg);
	await(&story, a, 10, 50, b);
	await(&story, b, 10, 50, a);
	await(&story, a, 50, 50, b);
	await(&story, a, 60, 90, hen);
	finish(&story, 100);
	assert_ms(path_wall_ns(&story.explanation.path), 100);
	assert_true(with_cut(&story, "*", 1).high_ns <= from_ms(100));
}

TEST(turns_that_make_no_sense_still_add_up)
{
	for (unsigned round = 0; round < 300; round++) {
		unsigned seed = round;
		STORY story;
		story_init(&story);
		add_life(&story, "app", 0, 20, 0);
		for (thread_id id = 2; id <= 5; id++) {
			int start = rand_r(&seed) % 10;
			add_life(&story, "app", start, start + rand_r(&seed) % 12,
				 rand_r(&seed) % id);
		}
		struct story before = story; /* so that the spans know of no waiting */
		for (int i = 0; i < 30; i++) {
			thread_id id = 1 + rand_r(&seed) % 5;
			int left = rand_r(&seed) % 20, woken = left + rand_r(&seed) % 5;
			if (rand_r(&seed) % 2)
				sample_wait(&story, id, left, woken + 1, KIND_LOCK, "take");
			add_turn(&story, id, left, woken, woken + rand_r(&seed) % 2,
				 rand_r(&seed) % 6);
		}
		memcpy(story.lives, before.lives, sizeof story.lives);
		finish(&story, 20);
		assert_true(with_cut(&story, "take", 0.5).high_ns <= from_ms(20));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_waker_is_followed_back_to_the_start_of_the_wait),
		cmocka_unit_test(the_last_child_is_followed_to_its_fork_until_another_is_last),
		cmocka_unit_test(a_child_that_woke_nobody_must_still_be_waited_for),
		cmocka_unit_test(a_parent_that_worked_meanwhile_keeps_that_time),
		cmocka_unit_test(a_wait_for_the_cpu_shrinks_with_the_work_that_had_it),
		cmocka_unit_test(a_lock_does_not_tie_a_thread_to_its_holders_clock),
		cmocka_unit_test(short_waits_take_the_mix_of_short_waits),
		cmocka_unit_test(a_kind_takes_what_the_waker_did_during_such_waits),
		cmocka_unit_test(a_brief_child_has_on_the_path_the_stack_that_the_report_gives_it),
		cmocka_unit_test(only_the_part_without_turns_is_untraced),
		cmocka_unit_test(cycles_of_wakers_and_parents_end),
		cmocka_unit_test(turns_that_make_no_sense_still_add_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
