#include "analysis/scene.h"
#include "render/capture.h"
#include "render/reports/summary.h"

static char *summarize(struct scene *scene)
{
	struct profile *profile = scene_finish(scene, 1000);
	char *text = CAPTURE(assert_ok(render_summary(&screen, profile, "Saved.", "")));
	assert_plain(text);
	return text;
}

static void add_waiter(struct scene *scene, uint32_t tid, const char *name, enum wait_kind kind,
		       const char *frames)
{
	thread_id thread = scene_thread(scene, 1, tid, name, "app");
	add_span(scene, span_of(thread, 0, 0, 0, 1000));
	add_wait(scene, thread, 0, 1000, kind, frames);
}

static void add_worker(struct scene *scene, thread_id thread, int ms, const char *frames)
{
	add_span(scene, span_of(thread, 0, ms, 0, 0));
	add_ticks(scene, thread, 0, ms / 2, user_stack(scene, frames));
}

TEST(idle_threads_do_not_crowd_out_the_answer)
{
	SCENE scene;
	scene_init(&scene);
	thread_id thread = scene_thread(&scene, 1, 1, "app", "app");
	add_span(&scene, span_of(thread, 0, 250, 0, 750));
	add_ticks(&scene, thread, 0, 125, user_stack(&scene, "main>compute@src/a.c:64"));
	add_wait(&scene, thread, 250, 750, KIND_NETWORK, "main>fetch@src/a.c:71>recv");
	for (int i = 0; i < 100; i++)
		add_waiter(&scene, 2 + i, "pool", KIND_CONDITION, "park");
	AUTO_FREE char *text = summarize(&scene);
	assert_string_equal(text, "./app 5: 1.00 s, 1 process, 101 threads. Saved.\n\n"
				  "Main thread: 25% running, 0% waiting for a CPU, 75% blocked\n\n"
				  "  75%   750 ms  network  fetch    a.c:71  in recv\n"
				  "  25%  ~250 ms  running  compute  a.c:64\n\n"
				  "100 more threads (pool), idle in park.\n"
				  "Next: dwell report\n");
}

TEST(a_supervisor_gives_way_to_its_workers)
{
	SCENE scene;
	scene_init(&scene);
	add_waiter(&scene, 1, "app", KIND_POLL, "supervise");
	add_worker(&scene, scene_thread(&scene, 1, 2, "worker-9", "app"), 900, "serve");
	add_worker(&scene, scene_thread(&scene, 1, 3, "worker-10", "app"), 900, "serve");
	AUTO_FREE char *text = summarize(&scene);
	assert_has(text, "worker-* (2 threads): 100% running");
	assert_lacks(text, "supervise");
}

TEST(short_processes_are_counted_by_command)
{
	SCENE scene;
	scene_init(&scene);
	add_waiter(&scene, 1, "sh", KIND_CHILD, "reap");
	for (int pid = 2; pid < 302; pid++)
		add_worker(&scene,
			   scene_thread(&scene, pid, pid, "sed", pid % 2 ? "sed a" : "sed b"), 2,
			   "edit");
	AUTO_FREE char *text = summarize(&scene);
	assert_has(text, "300 x sed: 100% running");
	assert_lacks(text, "sed a");
}

TEST(stripped_code_follows_its_caller_and_has_the_name_that_it_was_run_by)
{
	SCENE scene;
	scene_init(&scene);
	add_worker(&scene, scene_thread(&scene, 1, 1, "shop", "/bin/shop 5"), 900,
		   "main>serve>app+0x40");
	AUTO_FREE char *text = summarize(&scene);
	assert_has(text, "running  serve > shop+0x40\n");
}

TEST(a_process_at_a_standstill_shows_where_each_thread_waits)
{
	SCENE scene;
	scene_init(&scene);
	add_waiter(&scene, 1, "app", KIND_POLL, "listen_for_work");
	add_waiter(&scene, 2, "pool", KIND_CONDITION, "park");
	AUTO_FREE char *text = summarize(&scene);
	assert_has(text, "listen_for_work");
	assert_has(text, "park");
}

TEST(a_script_shows_the_step_that_waits)
{
	SCENE scene;
	scene_init(&scene);
	add_waiter(&scene, 1, "sh", KIND_CHILD, "waitproc");
	add_worker(&scene, scene_thread(&scene, 2, 2, "gzip", "gzip"), 100, "deflate");
	thread_id thread = scene_thread(&scene, 3, 3, "curl", "curl host");
	add_span(&scene, span_of(thread, 100, 0, 0, 900));
	add_wait(&scene, thread, 100, 900, KIND_NETWORK, "download");
	AUTO_FREE char *text = summarize(&scene);
	assert_has(text, "curl host: 0% running");
	assert_lacks(text, "waitproc");
}

TEST(a_build_reads_as_files)
{
	SCENE scene;
	scene_init(&scene);
	add_waiter(&scene, 1, "make", KIND_CHILD, "reap");
	for (int i = 1; i <= 2; i++) {
		AUTO_FREE char *command =
			xasprintf("/usr/lib/cc1 -quiet -imultiarch x86_64-linux-gnu src/f%d.c", i);
		add_worker(&scene, scene_thread(&scene, 1 + i, 1 + i, "cc1", command), 200 * i,
			   "lex");
	}
	AUTO_FREE char *text = summarize(&scene);
	assert_has(text, "  67%  400 ms  cc1 f2.c\n  33%  200 ms  cc1 f1.c\n");
}

TEST(caveats_are_told)
{
	SCENE scene;
	scene_init(&scene);
	thread_id thread = scene_thread(&scene, 1, 1, "app", "app");
	struct span span = span_of(thread, 0, 1000, 0, 0);
	span.lost_samples = 50;
	span.lost_ns[STATE_RUNNING] = from_ms(100);
	add_span(&scene, span);
	add_ticks(&scene, thread, 0, 100, user_stack(&scene, "main"));
	add_ticks(&scene, thread, 200, 250, dictionary_add_root(&scene.dictionary, STACK_IN_EXEC));
	add_ticks(&scene, thread, 700, 100,
		  dictionary_add_root(&scene.dictionary, STACK_NO_UNWIND_INFO));
	writer_add(scene.writer,
		   &(struct event){ EVENT_NOTE, .note = { scene_text(&scene, "Hm.") } });
	writer_add(scene.writer,
		   &(struct event){ EVENT_CHECKPOINT, .checkpoint = { .steal_ns = from_ms(400) } });
	AUTO_FREE char *text = summarize(&scene);
	assert_has(text, "50 samples were lost");
	assert_has(text, "40% of the time has a whole stack");
	assert_has(text, "-fasynchronous-unwind-tables");
	assert_has(text, "A hypervisor took 20%");
	assert_has(text, "\nHm.\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(idle_threads_do_not_crowd_out_the_answer),
		cmocka_unit_test(a_supervisor_gives_way_to_its_workers),
		cmocka_unit_test(a_process_at_a_standstill_shows_where_each_thread_waits),
		cmocka_unit_test(a_script_shows_the_step_that_waits),
		cmocka_unit_test(a_build_reads_as_files),
		cmocka_unit_test(caveats_are_told),
		cmocka_unit_test(short_processes_are_counted_by_command),
		cmocka_unit_test(
			stripped_code_follows_its_caller_and_has_the_name_that_it_was_run_by),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
