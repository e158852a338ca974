/* Whether the summary opens with requests, and where it sends the reader next. */
#include "render/capture.h"
#include "render/reports/summary.h"
#include "scripted/scripted.h"

#define SERVING                                                                                    \
	"repeat 20\nwait 1ms main;recv on=network side=inbound\n"                                  \
	"request 127.0.0.1:80\nrun 4ms main;answer\nreply\nend\n"
#define CALLING                                                                                    \
	"repeat 20\ncall 127.0.0.1:80\n"                                                           \
	"wait 5ms main;fetch;recv on=network:127.0.0.1:80 side=outbound\nresult\nend\n"
#define SHOP "process 10 shop\nthread 10 shop\n"

static char *summary_of(const char *script)
{
	char folder[] = "/tmp/dwell-scripted-XXXXXX";
	assert_non_null(mkdtemp(folder));
	AUTO_FREE char *path = xasprintf("%s/dwell.rec", folder);
	AUTO(recording_cleanup) struct recording *recording = NULL;
	AUTO(profile_cleanup) struct profile *profile = NULL;
	struct filter filter = { 0 };
	assert_ok(scripted_record(script, path));
	assert_ok(recording_open(path, &recording));
	assert_int_equal(unlink(path) | rmdir(folder), 0);
	assert_ok(profile_create(recording, &filter, &profile));
	return CAPTURE(assert_ok(render_summary(&screen, profile, "", " a.rec")));
}

TEST(a_server_opens_with_its_requests)
{
	AUTO_FREE char *text = summary_of(SHOP SERVING);
	assert_non_null(strstr(text, "thread.\n\ntcp 127.0.0.1:80: 20 requests; median 4.00 ms"));
	assert_non_null(strstr(text, "None stands out. Their time goes to:\n  100%"));
	assert_non_null(strstr(text, "Next: dwell requests a.rec, dwell view a.rec\n"));
}

TEST(a_client_is_told_of_its_slow_peer)
{
	AUTO_FREE char *text = summary_of(SHOP CALLING);
	assert_non_null(strstr(text, "To tcp 127.0.0.1:80: 20 calls; median 5.00 ms"));
	assert_non_null(strstr(text, "Next: dwell why a.rec, dwell requests a.rec\n"));
}

TEST(a_command_that_serves_itself_or_hardly_at_all_is_no_server)
{
	const char *scripts[] = { SHOP CALLING "thread 11 helper\n" SERVING,
				  SHOP "run 3s main;solve\nthread 11 health\n" SERVING };
	for (size_t i = 0; i < 2; i++) {
		AUTO_FREE char *text = summary_of(scripts[i]);
		assert_null(strstr(text, "requests"));
	}
}

TEST(the_worker_that_does_the_running_has_rows_beside_a_sleeping_main_thread)
{
	AUTO_FREE char *text =
		summary_of(SHOP "run 50ms main;submit\nwait 1s main;nanosleep on=sleep by=timer\n"
				"thread 11 worker by=10\nrun 250ms work;grind\n"
				"wait 800ms work;pthread_cond_wait on=condition\n");
	assert_non_null(strstr(text, "grind"));
}

TEST(a_helper_that_the_main_thread_awaits_takes_no_room_from_it)
{
	AUTO_FREE char *text = summary_of(
		SHOP
		"repeat 20\nrun 10ms main;price\n"
		"wait 40ms main;reserve on=lock:stock by=11:audit;unlock\nend\n"
		"thread 11 auditor by=10\nrepeat 20\nwait 49ms audit;usleep on=sleep by=timer\n"
		"run 1ms audit;unlock\nend\n");
	assert_non_null(strstr(text, "by auditor"));
	assert_null(strstr(text, "Thread auditor"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_server_opens_with_its_requests),
		cmocka_unit_test(a_client_is_told_of_its_slow_peer),
		cmocka_unit_test(a_command_that_serves_itself_or_hardly_at_all_is_no_server),
		cmocka_unit_test(a_helper_that_the_main_thread_awaits_takes_no_room_from_it),
		cmocka_unit_test(
			the_worker_that_does_the_running_has_rows_beside_a_sleeping_main_thread),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
