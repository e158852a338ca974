#include "analysis/scene.h"
#include "render/capture.h"
#include "render/text/advice.h"

struct circumstance {
	const char *engine, *program, *frames;
	enum thread_state state;
	enum stack_end reason;
};

/* One thread, all of whose stacks end for that reason. */
static struct profile *stage(struct scene *scene, struct circumstance circumstance)
{
	scene_init(scene);
	thread_id thread = scene_thread(scene, 1, 1, "app", "app");
	struct dictionary *dictionary = &scene->dictionary;
	dictionary->processes[dictionary->threads[thread].process].executable =
		scene_text(scene, circumstance.program);
	stack_id root =
		circumstance.reason ? dictionary_add_root(dictionary, circumstance.reason) : 0;
	stack_id stack = scene_stack(scene, root, circumstance.frames, FRAME_NATIVE);
	bool is_running = circumstance.state == STATE_RUNNING;
	add_span(scene, span_of(thread, 0, is_running ? 100 : 0, 0, is_running ? 0 : 100));
	if (circumstance.reason && is_running)
		add_ticks(scene, thread, 0, 50, stack);
	else if (circumstance.reason)
		add_sample(scene, (struct sample){ .thread = thread,
						   .state = STATE_BLOCKED,
						   .start_ns = SCENE_START_NS,
						   .duration_ns = from_ms(100),
						   .threshold_ns = from_ms(1),
						   .user_stack = stack });
	struct profile *profile = scene_finish(scene, 100);
	scene->recording->first_chunk.engine =
		dictionary_add_string(&scene->recording->dictionary, circumstance.engine);
	return profile;
}

static const char *advice_in(struct circumstance circumstance)
{
	SCENE scene;
	const char *advice = advise_on_stacks(stage(&scene, circumstance), circumstance.reason);
	assert_non_null(advice);
	return advice;
}

TEST(a_flag_is_only_for_those_who_can_pass_it)
{
	static const char *const programs[][2] = {
		{ "/bin/app", "main" },
		{ "/bin/python3.12", "main" },
		{ "/bin/uwsgi", "_PyEval_EvalFrameDefault" },
		{ "/bin/node", "main" },
		{ "/bin/java", "main" },
		{ "/bin/server", "runtime.mcall" },
	};
	for (size_t i = 0; i < COUNT_OF(programs); i++) {
		for (int reason = STACK_OVER_LIMIT; reason < STACK_END_COUNT; reason++) {
			for (int is_polled = 0; is_polled <= 1; is_polled++) {
				const char *advice = advice_in((struct circumstance){
					is_polled ? "proc" : "bpf", programs[i][0], programs[i][1],
					STATE_BLOCKED, reason });
				bool is_java = strstr(programs[i][0], "java");
				assert_int_equal(!!strstr(advice, "-XX:"),
						 is_java && reason == STACK_GENERATED_CODE);
				if (strstr(programs[i][1], "runtime."))
					assert_lacks(advice, " -f");
				if (!is_polled && reason != STACK_MOVED_ON)
					assert_lacks(advice, "bpf engine");
				assert_lacks(advice, "as root");
			}
		}
	}
}

TEST(advice_follows_the_runtime_and_the_engine)
{
	static const struct {
		struct circumstance circumstance;
		const char *advice;
	} cases[] = {
		{ { "bpf", "app", "f", STATE_RUNNING, STACK_NO_UNWIND_INFO }, "-fasynchronous" },
		{ { "bpf", "app", "runtime.gc", STATE_RUNNING, STACK_NO_UNWIND_INFO }, "Go's" },
		{ { "bpf", "python3", "f", STATE_RUNNING, STACK_GENERATED_CODE }, "Python's" },
		{ { "bpf", "node", "f", STATE_RUNNING, STACK_GENERATED_CODE }, "V8's" },
		{ { "proc", "node", "f", STATE_BLOCKED, STACK_GENERATED_CODE }, "bpf engine" },
		{ { "bpf", "app", "f", STATE_RUNNING, STACK_OVER_LIMIT }, "--stack-limit" },
		{ { "perf", "app", "f", STATE_RUNNING, STACK_OVER_LIMIT }, "60 KB" },
		{ { "perf", "app", "f", STATE_BLOCKED, STACK_OVER_LIMIT }, "--stack-limit" },
		{ { "bpf", "app", "f", STATE_RUNNING, STACK_WHOLE }, "higher -F" },
		{ { "proc", "app", "f", STATE_RUNNING, STACK_WHOLE }, "other engines" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_has(advice_in(cases[i].circumstance), cases[i].advice);
}

TEST(root_is_not_told_to_be_root)
{
	for (int is_root = 0; is_root <= 1; is_root++) {
		SCENE scene;
		stage(&scene, (struct circumstance){ "perf", "app", .frames = "f" });
		struct dictionary *dictionary = &scene.recording->dictionary;
		struct condition uid = { .key = dictionary_add_string(dictionary, "uid") };
		uid.value = dictionary_add_string(dictionary, is_root ? "0" : "1000");
		hmputs(scene.recording->conditions, uid);
		AUTO_FREE char *text = describe_missing_turns(scene.recording);
		assert_has(text, "--engine bpf");
		assert_int_equal(!strstr(text, "root"), is_root);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_flag_is_only_for_those_who_can_pass_it),
		cmocka_unit_test(advice_follows_the_runtime_and_the_engine),
		cmocka_unit_test(root_is_not_told_to_be_root),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
