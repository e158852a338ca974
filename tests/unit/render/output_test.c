#include <jansson.h>
#include <locale.h>

#include "analysis/scene.h"
#include "render/capture.h"
#include "render/folded.h"
#include "render/reports/report.h"
#include "render/text/figures.h"

static struct profile *small(struct scene *scene, const char *thread_name, const char *function)
{
	scene_init(scene);
	thread_id thread = scene_thread(scene, 1, 1, thread_name, thread_name);
	add_span(scene, span_of(thread, 0, 20, 5, 75));
	stack_id root = dictionary_add_root(&scene->dictionary, STACK_NO_UNWIND_INFO);
	add_ticks(scene, thread, 0, 10, scene_stack(scene, root, function, FRAME_NATIVE));
	add_wait(scene, thread, 25, 75, KIND_LOCK, "main>take@a.c:9>pthread_mutex_lock");
	return scene_finish(scene, 100);
}

TEST(folded_marks_kernel_frames_truncation_and_gaps)
{
	SCENE scene;
	struct profile *profile = small(&scene, "a;b\n", "x y;\xff");
	AUTO_FREE char *text = CAPTURE(render_folded(screen.out, profile));
	assert_string_equal(text,
			    "a:b\\x0a;main;take;pthread_mutex_lock;entry_[k];schedule_[k] 75000\n"
			    "a:b\\x0a;[truncated];x y:\\xff 20000\n"
			    "a:b\\x0a;[unsampled] 5000\n");
}

TEST(json_has_the_waits_and_the_coverage)
{
	SCENE scene;
	struct profile *profile = small(&scene, "a\n\"b", "bad\xff");
	AUTO_FREE char *text = CAPTURE(render_json(screen.out, profile, NULL, SIZE_MAX));
	json_auto_t *report = json_loads(text, 0, NULL);
	json_auto_t *waits = json_loads(
		"[{\"kind\": \"lock\", \"object\": null, \"pid\": 1, \"tid\": 1, \"thread\": "
		"\"a\\n\\\"b\", \"seconds\": 0.075, \"count\": 1, \"estimated\": false, "
		"\"function\": \"take\", \"file\": \"a.c\", \"line\": 9, \"wakers\": null, "
		"\"operation\": null, \"median_s\": 0.075, \"p99_s\": 0.075, "
		"\"longest_s\": 0.075, \"partial_count\": 0, \"direction\": null, \"idle_s\": 0.0, "
		"\"stack\": [\"main\", \"take\", \"pthread_mutex_lock\"]}]",
		0, NULL);
	json_auto_t *stacks =
		json_loads("{\"whole_s\": 0.075, \"truncated_s\": 0.02, \"kernel_only_s\": 0.0, "
			   "\"unsampled_s\": 0.005, \"lost_s\": 0.0, "
			   "\"truncated_by_reason\": {\"no_unwind_info\": 0.02}}",
			   0, NULL);
	assert_true(json_equal(json_object_get(report, "waits"), waits));
	assert_true(json_equal(json_object_get(report, "stacks"), stacks));
	assert_has(text, "\"bad\\\\xff\"");
}

TEST(csv_quotes_and_keeps_formulas_as_text)
{
	SCENE scene;
	struct profile *profile = small(&scene, "=SUM(1,\"2\")", "work");
	AUTO_FREE char *text = CAPTURE(render_csv(screen.out, profile, REPORT_BY_THREAD, 9));
	assert_string_equal(text, "pid,tid,name,wall_s,running_s,runnable_s,blocked_s,estimated,"
				  "switches,preemptions,ns_pid,ns_tid\r\n"
				  "1,1,\"'=SUM(1,\"\"2\"\")\",0.100000000,0.020000000,0.005000000,"
				  "0.075000000,false,0,0,1001,"
				  "\r\n");
}

TEST(every_table_fits_whatever_the_names)
{
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	assert_int_equal(text_columns("関数a"), 5);
	const char *name =
		"\033[2J関数関数関数関数関数関数関数関数関数関数関数関数関数関数関数関数関数"
		"関数関数関数関数関数関数\n\xff";
	SCENE scene;
	struct profile *profile = small(&scene, name, name);
	for (int key = 0; key < REPORT_KEY_COUNT; key++) {
		AUTO_FREE char *text = CAPTURE(render_text(&screen, profile, key, 9));
		assert_has(text, "ms");
		assert_plain(text);
	}
}

TEST(figures_never_round_something_to_nothing)
{
	assert_string_equal(figure_percent(1, 1000).text, "<1%");
	assert_string_equal(figure_percent(999, 1000).text, ">99%");
	assert_string_equal(figure_time(999.6e6).text, "1.00 s");
	assert_string_equal(figure_time(40).text, "40 ns");
	assert_string_equal(figure_estimate(15.5e6, 1e6).text, "~15.5 ms");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(folded_marks_kernel_frames_truncation_and_gaps),
		cmocka_unit_test(json_has_the_waits_and_the_coverage),
		cmocka_unit_test(csv_quotes_and_keeps_formulas_as_text),
		cmocka_unit_test(every_table_fits_whatever_the_names),
		cmocka_unit_test(figures_never_round_something_to_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
