#include <jansson.h>
#include <locale.h>

#include "analysis/counted.h"
#include "render/capture.h"
#include "render/folded.h"
#include "render/perfsuite.h"
#include "render/reports/counters.h"
#include "render/reports/report.h"
#include "render/reports/summary.h"

static void assert_json(const json_t *value, const char *expected)
{
	AUTO_FREE char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
	for (char *at = text; (at = strchr(at, '"'));)
		*at = '\'';
	assert_has(text, expected);
}

TEST(json_has_null_for_what_was_not_counted)
{
	SCENE scene;
	AUTO_FREE char *text =
		CAPTURE(render_json(screen.out, counted_scene(&scene), NULL, SIZE_MAX));
	json_auto_t *report = json_loads(text, 0, NULL);
	const json_t *threads = json_object_get(report, "threads");
	assert_json(
		json_array_get(threads, 1),
		"'counters':{'page-faults':50,'cycles':2000000,'PAPI_TOT_INS':1000000,"
		"'cache-misses':null},'counter_marks':{'cycles':['scaled']},'metrics':{'ipc':0.5}");
	assert_json(json_array_get(threads, 2), "{'page-faults':0,'cycles':null,");
	assert_json(json_array_get(threads, 2), "{'ipc':null}");
	assert_json(json_object_get(report, "processes"), "{'page-faults':1650,'cycles':4000000,");
	assert_json(report, "{'name':'cache-misses','total':null,'reason':'no PMU',");
	assert_json(report,
		    "{'name':'ipc','value':1.0,'reason':null,'domain':'all','estimated':true,"
		    "'inputs':['PAPI_TOT_INS','cycles']}");
	assert_json(report,
		    "'event':{'name':'page-faults','total':1650,'marks':[],'no_stack':200,");
	assert_json(report, "{'name':'fill','self':1050,'total':1050,'estimated':true}");
}

TEST(tables_have_a_column_for_each_counter_and_metric)
{
	SCENE scene;
	struct profile *profile = counted_scene(&scene);
	AUTO_FREE char *text = CAPTURE(render_text(&screen, profile, REPORT_BY_THREAD, 40));
	assert_has(text, "  TID  page-faults  cycles  PAPI_TOT_INS    IPC  THREAD\n"
			 "    1        1,600   2.00M         3.00M   1.50  app\n"
			 "    2           50  ~2.00M         1.00M  ~0.50  worker\n"
			 "    3            0       ?             0      ?  child\n");
	assert_has(text, "Scaled: cycles; multiplexing");
	assert_has(text, "Unavailable: cache-misses; no PMU.");
	AUTO_FREE char *csv = CAPTURE(render_csv(screen.out, profile, REPORT_BY_PROCESS, 9));
	assert_has(csv, ",ns_pid,counters.page-faults,counters.cycles,counters.PAPI_TOT_INS,"
			"counters.cache-misses,metrics.ipc,counter_marks.page-faults,");
	assert_has(csv, ",1001,1650,4000000,4000000,,1.000000000,,scaled,,\r\n");
	assert_has(csv, ",1003,0,,0,,,,short,,\r\n");
}

TEST(a_filter_on_states_says_that_it_has_no_counts)
{
	SCENE scene;
	counted_scene(&scene);
	scene.filter.states = 1 << STATE_BLOCKED;
	struct profile *profile = scene_profile(&scene);
	AUTO_FREE char *text = CAPTURE(render_text(&screen, profile, REPORT_OVERVIEW, 40));
	assert_has(text, "counts cannot be split");
	assert_lacks(text, "1,650");
	AUTO_ERROR struct error *error = check_perfsuite(profile);
	assert_non_null(error);
}

TEST(the_summary_has_the_totals_and_where_the_event_happens)
{
	SCENE scene;
	struct profile *profile = counted_scene(&scene);
	AUTO_FREE char *text = CAPTURE(assert_ok(render_summary(&screen, profile, "", "next")));
	assert_has(text,
		   "Counted: 1,650 page-faults, >=~4.00M cycles, 4.00M PAPI_TOT_INS, ~1.00 IPC.");
	assert_has(text, "1,650 page-faults, 12% of them with no stack:\n"
			 "  64%  ~1,050  fill         a.c:9\n"
			 "  24%    ~400  load         a.c:3\n"
			 "  12%    ~200  [unsampled]\n");
	assert_plain(text);
}

TEST(an_event_has_its_stacks_in_every_form)
{
	SCENE scene;
	struct profile *profile = counted_scene(&scene);
	AUTO(attribution_deinit) struct attribution event;
	attribution_init(&event, profile, FAULTS);
	AUTO_FREE char *folded = CAPTURE(render_event_folded(screen.out, &event));
	assert_string_equal(folded, "app;main;fill 1000\napp;main;load 400\napp;[unsampled] 200\n"
				    "worker;work;fill 50\n");
	AUTO_FREE char *csv = CAPTURE(render_report(
		&screen, (struct report){ profile, AS_CSV, REPORT_BY_STACK, 1, .event = &event }));
	assert_string_equal(csv, "events,estimated,threads,function,file,line,stack\r\n"
				 "1000,true,1,fill,a.c,9,main;fill\r\n");
	AUTO_FREE char *text = CAPTURE(render_report(
		&screen, (struct report){ profile, AS_TEXT, .limit = 9, .event = &event }));
	assert_has(text, "85%  ~1,400       -  main\n");
	assert_has(text, "main > fill\n");
}

TEST(perfsuite_leaves_out_what_was_not_counted)
{
	SCENE scene;
	struct profile *profile = counted_scene(&scene);
	AUTO_FREE char *xml = CAPTURE(assert_ok(render_perfsuite(screen.out, profile)));
	assert_has(xml,
		   "<hwpcevent type=\"preset\" name=\"PAPI_TOT_INS\" derived=\"yes\">4000000<");
	assert_has(xml, "domain=\"all\" multiplexed=\"yes\"");
	assert_has(xml, "Unavailable: cache-misses; no PMU.");
	assert_lacks(xml, "name=\"cache-misses\"");
	assert_has(xml, "<wallclock units=\"seconds\">0.060000<");
	assert_has(xml, "Unavailable: cycles; the threads ran uncounted.");
	assert_has(xml, "multiplexed=\"no\">\n"
			"      <hwpcevent type=\"native\" name=\"page-faults\" "
			"derived=\"no\">0</hwpcevent>\n"
			"      <hwpcevent type=\"preset\"");
}

TEST(many_long_and_hostile_names_stay_text_within_the_screen)
{
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	SCENE scene;
	scene_init(&scene);
	thread_id thread = scene_thread(&scene, 1, 1, "t", "]]><a>&\x01\xff\xef\xbf\xbf\xc3\xa9");
	add_span(&scene, span_of(thread, 0, 10, 0, 0));
	for (int i = 0; i < 30; i++) {
		AUTO_FREE char *name = xasprintf("\"<\033,.%0*d", 3 * i + 1, i);
		add_counter(&scene, name, NULL, 0, DOMAIN_USER);
		add_count(&scene, thread, name, 0, 10, i % 2 ? INT64_MAX : -123456,
			  COUNT_SCALED | COUNT_MISSED);
	}
	struct profile *profile = scene_finish(&scene, 10);
	AUTO_FREE char *text = CAPTURE(render_text(&screen, profile, REPORT_BY_PROCESS, 40));
	assert_plain(text);
	assert_has(text, ">=~9.22E");
	AUTO_FREE char *csv = CAPTURE(render_csv(screen.out, profile, REPORT_BY_THREAD, 9));
	assert_has(csv, ",\"counters.\"\"<\\x1b,.0\",");
	assert_has(csv, ",-123456,");
	AUTO_FREE char *xml = CAPTURE(assert_ok(render_perfsuite(screen.out, profile)));
	assert_has(xml, "<command>]]&gt;&lt;a&gt;&amp;\\x01\\xff\\xef\\xbf\\xbf\xc3\xa9</command>");
	assert_has(xml, "name=\"&quot;&lt;\\x1b,.0\"");
	assert_has(xml, "domain=\"user\"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_has_null_for_what_was_not_counted),
		cmocka_unit_test(tables_have_a_column_for_each_counter_and_metric),
		cmocka_unit_test(a_filter_on_states_says_that_it_has_no_counts),
		cmocka_unit_test(the_summary_has_the_totals_and_where_the_event_happens),
		cmocka_unit_test(an_event_has_its_stacks_in_every_form),
		cmocka_unit_test(perfsuite_leaves_out_what_was_not_counted),
		cmocka_unit_test(many_long_and_hostile_names_stay_text_within_the_screen),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
