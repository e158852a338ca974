#include <jansson.h>

#include "analysis/scene.h"
#include "render/capture.h"
#include "render/reports/report.h"
#include "render/reports/summary.h"

/* It is exact from 1 ms up. */
static struct sample wait_of(struct scene *scene, thread_id thread, double start, double length,
			     enum wait_kind kind, const char *frames)
{
	return (struct sample){ .thread = thread,
				.state = kind ? STATE_BLOCKED : STATE_RUNNABLE,
				.start_ns = SCENE_START_NS + from_ms(start),
				.duration_ns = from_ms(length),
				.threshold_ns = from_ms(1),
				.user_stack = user_stack(scene, frames),
				.kind = kind };
}

static struct waker waker_of(struct scene *scene, thread_id thread, const char *frames)
{
	return (struct waker){ .type = WAKER_THREAD,
			       .thread = thread,
			       .stack = user_stack(scene, frames) };
}

static thread_id start_app(struct scene *scene, double running, double runnable, double blocked)
{
	scene_init(scene);
	thread_id thread = scene_thread(scene, 1, 1, "app", "app");
	add_span(scene, span_of(thread, 0, running, runnable, blocked));
	return thread;
}

static char *summary_of(const struct profile *profile)
{
	char *text = CAPTURE(assert_ok(render_summary(&screen, profile, "", "")));
	assert_plain(text);
	return text;
}

static char *text_of(const struct profile *profile, enum report_key key)
{
	char *text = CAPTURE(render_text(&screen, profile, key, 12));
	assert_plain(text);
	return text;
}

static json_t *table_of(const struct profile *profile, const char *key)
{
	AUTO(longest_deinit) struct longest longest = { 0 };
	assert_ok(longest_init(&longest, profile, 2));
	AUTO_FREE char *text = CAPTURE(render_json(screen.out, profile, &longest, SIZE_MAX));
	json_auto_t *report = json_loads(text, 0, NULL);
	return json_incref(json_object_get(report, key));
}

static json_t *cell(json_t *table, size_t row, const char *key)
{
	return json_object_get(json_array_get(table, row), key);
}

static double number(json_t *table, size_t row, const char *key)
{
	return json_number_value(cell(table, row, key));
}

TEST(a_drawn_wait_counts_for_all_that_it_stands_for)
{
	SCENE scene;
	thread_id app = start_app(&scene, 0, 0, 10 + 20 * 5 + 400);
	for (int i = 0; i < 10; i++)
		add_sample(&scene, wait_of(&scene, app, i, 0.1, KIND_PIPE, "main"));
	for (int i = 0; i < 20; i++)
		add_sample(&scene, wait_of(&scene, app, 10 + 5 * i, 5, KIND_PIPE, "main"));
	struct sample last = wait_of(&scene, app, 110, 400, KIND_PIPE, "main");
	last.flags = SAMPLE_OPEN;
	add_sample(&scene, last);
	struct profile *profile = scene_finish(&scene, 510);
	AUTO_FREE char *text = text_of(profile, REPORT_BY_KIND);
	assert_has(text, "~121  ~100 us  ~5.00 ms  >=400 ms  pipe");
	json_auto_t *kinds = table_of(profile, "kinds");
	assert_float_equal(number(kinds, 0, "median_s"), 1e-4, 1e-9);
	assert_int_equal(number(kinds, 0, "partial_count"), 1);
}

TEST(percentiles_are_within_three_percent)
{
	SCENE scene;
	thread_id app = start_app(&scene, 0, 0, 500500);
	for (int i = 1; i <= 1000; i++)
		add_sample(&scene, wait_of(&scene, app, i * (i - 1) / 2.0, i, KIND_DISK, "main"));
	json_auto_t *kinds = table_of(scene_finish(&scene, 500500), "kinds");
	assert_float_equal(number(kinds, 0, "median_s"), 0.5, 0.015);
	assert_float_equal(number(kinds, 0, "p99_s"), 0.99, 0.03);
	assert_float_equal(number(kinds, 0, "longest_s"), 1, 1e-9);
}

/* Ten requests, for each of which the server does two things. It waits longest for the next. */
static struct profile *serve_requests(struct scene *scene, double think_ms)
{
	thread_id app = start_app(scene, 700, 0, 300);
	thread_id server = scene_thread(scene, 2, 2, "server", "server");
	add_span(scene, span_of(server, 0, 0, 0, 1000));
	for (int at = 0; at < 1000; at += 100) {
		struct sample reply =
			wait_of(scene, app, at, 30, KIND_NETWORK, "main>fetch@a.c:7>recv");
		reply.object = scene_text(scene, "tcp 10.0.0.7:80");
		reply.operation = scene_text(scene, at ? "receive" : "connect");
		reply.waker = waker_of(scene, server, "serve>send");
		add_sample(scene, reply);
		add_ticks(scene, app, at + 30, 35, user_stack(scene, "main>compute"));
		add_wait(scene, server, at, think_ms, KIND_SLEEP, "serve>think");
		add_wait(scene, server, at + think_ms, 30 - think_ms, KIND_PIPE, "serve>consult");
		add_wait(scene, server, at + 30, 70, KIND_NETWORK, "serve>await_request");
	}
	return scene_finish(scene, 1000);
}

TEST(the_summary_says_what_the_waker_did_meanwhile)
{
	SCENE scene;
	AUTO_FREE char *text = summary_of(serve_requests(&scene, 25));
	assert_has(text, "a.c:7  tcp 10.0.0.7:80\n");
	assert_has(text, " woken by server, which was sleeping in think\n");
}

TEST(a_waker_that_did_several_things_is_named_by_where_it_woke)
{
	SCENE scene;
	AUTO_FREE char *text = summary_of(serve_requests(&scene, 15));
	assert_has(text, " woken by server in serve\n");
}

TEST(objects_are_told_apart_by_operation)
{
	SCENE scene;
	struct profile *profile = serve_requests(&scene, 25);
	AUTO_FREE char *text = text_of(profile, REPORT_BY_OBJECT);
	assert_has(text, "network receive in fetch  a.c:7");
	assert_has(text, "network connect in fetch  a.c:7");
	AUTO_FREE char *csv = CAPTURE(render_csv(screen.out, profile, REPORT_BY_OBJECT, 9));
	assert_has(
		csv,
		"network,tcp 10.0.0.7:80,1,0.270000000,9,false,receive,fetch,a.c,7,0.030000000,");
}

TEST(a_lock_has_its_holders_path_and_a_timer_has_no_thread)
{
	SCENE scene;
	thread_id app = start_app(&scene, 0, 0, 100);
	struct sample lock = wait_of(&scene, app, 0, 60, KIND_LOCK, "main>take");
	lock.waker = waker_of(&scene, scene_thread(&scene, 1, 2, "keeper", "app"), "keep>hold");
	add_sample(&scene, lock);
	struct sample nap = wait_of(&scene, app, 60, 40, KIND_SLEEP, "main>nap");
	nap.waker.type = WAKER_TIMER;
	add_sample(&scene, nap);
	struct profile *profile = scene_finish(&scene, 100);
	AUTO_FREE char *summary = summary_of(profile);
	assert_has(summary, "released by keeper in hold\n");
	assert_lacks(summary, "timer");
	AUTO_FREE char *text = text_of(profile, REPORT_OVERVIEW);
	assert_has(text, "released by keeper: keep > hold\n");

	json_auto_t *waits = table_of(profile, "waits");
	json_auto_t *keeper = json_loads(
		"[{\"type\": \"thread\", \"pid\": 1, \"tid\": 2, \"thread\": \"keeper\", "
		"\"stack\": [\"keep\", \"hold\"], \"seconds\": 0.06, \"estimated\": false}]",
		0, NULL);
	assert_true(json_equal(cell(waits, 0, "wakers"), keeper));
	assert_true(json_is_null(cell(cell(waits, 1, "wakers"), 0, "thread")));
	assert_string_equal(json_string_value(cell(cell(waits, 1, "wakers"), 0, "type")), "timer");
}

TEST(many_wakers_and_objects_fold_and_still_add_up)
{
	SCENE scene;
	thread_id app = start_app(&scene, 0, 0, 1000);
	for (int i = 0; i < 250; i++) {
		struct sample wait = wait_of(&scene, app, 4 * i, 4, KIND_NETWORK, "main>serve");
		AUTO_FREE char *peer = xasprintf("tcp 10.0.0.7:%d", 4000 + (i < 200 ? 0 : i));
		wait.object = scene_text(&scene, peer);
		wait.user_stack = i < 200 ? wait.user_stack : user_stack(&scene, "main>greet");
		wait.waker = waker_of(&scene, scene_thread(&scene, 2, 2 + i, "client", "c"), "ask");
		add_sample(&scene, wait);
	}
	struct profile *profile = scene_finish(&scene, 1000);
	AUTO_FREE char *summary = summary_of(profile);
	assert_has(summary, "greet  tcp 10.0.0.7:* (50 of them)\n");
	json_auto_t *waits = table_of(profile, "waits");
	json_t *wakers = cell(waits, 0, "wakers");
	assert_int_equal(json_array_size(wakers), 33);
	assert_true(json_is_null(cell(wakers, 0, "tid")));
	assert_string_equal(json_string_value(cell(wakers, 0, "thread")), "client");
	assert_float_equal(number(wakers, 0, "seconds"), 0.8 - 32 * 0.004, 1e-6);
}

TEST(runnable_time_says_who_had_the_cpu)
{
	SCENE scene;
	thread_id app = start_app(&scene, 0, 100, 0);
	struct sample wait = wait_of(&scene, app, 0, 70, KIND_NONE, "main");
	wait.waker.type = WAKER_THROTTLE;
	add_sample(&scene, wait);
	wait = wait_of(&scene, app, 70, 30, KIND_NONE, "main");
	wait.waker = (struct waker){ .type = WAKER_OUTSIDER,
				     .pid = 9,
				     .name = scene_text(&scene, "hog") };
	add_sample(&scene, wait);
	struct profile *profile = scene_finish(&scene, 100);
	AUTO_FREE char *summary = summary_of(profile);
	assert_has(summary,
		   "Waiting for a CPU: 70% cgroup throttling, 30% behind hog (not recorded)");
	json_auto_t *kinds = table_of(profile, "kinds");
	json_t *holders = cell(kinds, 0, "cpu_holders");
	assert_string_equal(json_string_value(cell(holders, 0, "type")), "throttle");
	assert_int_equal(number(holders, 1, "pid"), 9);
}

/* A worker with spikes, among housekeepers that have its name. */
static struct profile *keep_house(struct scene *scene)
{
	scene_init(scene);
	thread_id worker = scene_thread(scene, 2, 2, "db", "db");
	add_span(scene, span_of(worker, 0, 790, 0, 210));
	add_ticks(scene, worker, 0, 395, user_stack(scene, "work"));
	for (int i = 0; i < 20; i++)
		add_wait(scene, worker, 40 * i, 1 + i * 7 % 20, i % 2 ? KIND_LOCK : KIND_PIPE,
			 "stall");
	for (int i = 3; i < 9; i++) {
		thread_id keeper = scene_thread(scene, i, i, "db", "db");
		add_span(scene, span_of(keeper, 0, 0, 0, 1000));
		add_wait(scene, keeper, 0, 1000, KIND_POLL, "doze");
	}
	return scene_finish(scene, 1000);
}

TEST(idle_namesakes_do_not_crowd_out_a_worker)
{
	SCENE scene;
	struct profile *profile = keep_house(&scene);
	AUTO_FREE char *summary = summary_of(profile);
	assert_has(summary, "db: 79% running");
	assert_has(summary, "6 more threads (db), idle in doze.");
	AUTO_FREE char *text = text_of(profile, REPORT_OVERVIEW);
	assert_true(strstr(text, " stall ") < strstr(text, " doze "));
}

TEST(the_longest_waits_honour_the_filter)
{
	SCENE scene;
	json_auto_t *longest = table_of(keep_house(&scene), "longest");
	assert_int_equal(json_array_size(longest), 2);
	assert_float_equal(number(longest, 0, "seconds"), 0.020, 1e-9);
	assert_float_equal(number(longest, 1, "seconds"), 0.019, 1e-9);
	assert_string_equal(json_string_value(cell(longest, 0, "time")),
			    "2023-11-14T22:13:20.680000Z");

	scene.filter.kinds = 1 << KIND_PIPE;
	scene.filter.to = (struct moment){ MOMENT_OFFSET, from_ms(500) };
	json_auto_t *early = table_of(scene_profile(&scene), "longest");
	assert_float_equal(number(early, 0, "seconds"), 0.017, 1e-9);

	scene.filter = (struct filter){ .states = 1 << STATE_BLOCKED };
	json_auto_t *all = table_of(scene_profile(&scene), "longest");
	assert_float_equal(number(all, 0, "seconds"), 1, 1e-9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_drawn_wait_counts_for_all_that_it_stands_for),
		cmocka_unit_test(percentiles_are_within_three_percent),
		cmocka_unit_test(the_summary_says_what_the_waker_did_meanwhile),
		cmocka_unit_test(a_waker_that_did_several_things_is_named_by_where_it_woke),
		cmocka_unit_test(objects_are_told_apart_by_operation),
		cmocka_unit_test(a_lock_has_its_holders_path_and_a_timer_has_no_thread),
		cmocka_unit_test(many_wakers_and_objects_fold_and_still_add_up),
		cmocka_unit_test(runnable_time_says_who_had_the_cpu),
		cmocka_unit_test(idle_namesakes_do_not_crowd_out_a_worker),
		cmocka_unit_test(the_longest_waits_honour_the_filter),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
