#include "base/containers.h"
#include "render/capture.h"

static const struct layout layout = {
	"Jobs",
	.columns = { NUMBER_COLUMN("share", "SHARE"), NUMBER_COLUMN("seconds", "TIME"),
		     NUMBER_COLUMN("owner.tid", "TID"), NAME_COLUMN("name", "JOB"),
		     NAME_COLUMN("unused", "UNUSED") },
	.notes_under = "name",
	.csv = "name,seconds,owner.tid,steps",
};

static void fill(struct table *table)
{
	static const char *const names[] = { "=a,\"b\"", "c", "d" };
	for (int i = 0; i < 3; i++) {
		if (!table_row(table))
			continue;
		table_name(table, "name", names[i]);
		table_share(table, "share", 3 - i, 6);
		table_time(table, "seconds", (3 - i) * 1e6, i * 1e6);
		table_enter(table, "owner");
		table_id(table, "tid", i);
		table_leave(table);
		table_list(table, "steps", json_pack("[ss]", "x", "y"), ";");
		struct table tries = table_within(table, "tries", 2);
		for (int try = 0; try < 3 * i && table_row(&tries); try++)
			table_count(&tries, "number", try);
		table_end(&tries);
		table_footnote(table, i ? "" : "the first");
	}
	table_end(table);
}

static char *render(enum table_format format)
{
	return CAPTURE({
		struct table table = table_begin(format, &screen, &layout, 2);
		fill(&table);
	});
}

TEST(one_function_fills_every_format)
{
	AUTO_FREE char *text = render(AS_TEXT), *csv = render(AS_CSV);
	assert_string_equal(text, "\nJobs (2 of 3; --limit 0 shows all)\n"
				  "  SHARE      TIME  TID  JOB\n"
				  "    50%   3.00 ms    -  =a,\"b\"\n"
				  "                        the first\n"
				  "    33%  ~2.00 ms    1  c\n");
	assert_string_equal(csv, "name,seconds,owner.tid,steps\r\n"
				 "\"'=a,\"\"b\"\"\",0.003000000,,x;y\r\n"
				 "c,0.002000000,1,x;y\r\n");
	AUTO_FREE char *markdown = render(AS_MARKDOWN);
	assert_has(markdown, "|---:|:---|:---|\n| 50% | 3.00 ms | - | =a,\\\"b\\\" |  |\n");
	AUTO_FREE char *json = CAPTURE({
		struct table document = table_document(screen.out);
		struct table table = table_within(&document, "jobs", 2);
		fill(&table);
		table_flag(&document, "done", true);
		table_end(&document);
	});
	assert_string_equal(
		json, "{\n \"jobs\": [\n"
		      "  {\"name\": \"=a,\\\"b\\\"\", \"seconds\": 0.003, \"owner\": {\"tid\": "
		      "null}, \"steps\": [\"x\", \"y\"], \"tries\": []},\n"
		      "  {\"name\": \"c\", \"seconds\": 0.002, \"owner\": {\"tid\": 1}, "
		      "\"steps\": [\"x\", \"y\"], \"tries\": [{\"number\": 0}, {\"number\": 1}]}\n"
		      " ],\n \"done\": true\n}\n");
}

static void assert_rows_leave(struct table *table)
{
	for (int i = 0; i < 100; i++) {
		long before = ftell(table->screen.out);
		table_row(table);
		table_name(table, "name", "job");
		assert_true(ftell(table->screen.out) > before);
		assert_true(arrlen(table->rows) <= 1);
	}
	table_end(table);
}

TEST(rows_for_programs_are_not_kept)
{
	free(CAPTURE({
		struct table csv = table_begin(AS_CSV, &screen, &layout, SIZE_MAX);
		assert_rows_leave(&csv);
		struct table document = table_document(screen.out);
		struct table json = table_within(&document, "jobs", SIZE_MAX);
		assert_rows_leave(&json);
	}));
}

static void assert_harmless(const char *json, const char *name)
{
	for (const char *at = json; *at; at++)
		assert_true(*at == '\n' || (*at >= ' ' && *at <= '~'));
	json_auto_t *root = json_loads(json, 0, NULL);
	assert_string_equal(json_string_value(json_object_get(root, name)), name);
}

TEST(json_cannot_steer_a_terminal)
{
	const char *name = "\033[2J \x7f \xc2\x9b \xe2\x80\xae \x7f";
	json_auto_t *whole = json_pack("{ss}", name, name);
	AUTO_FREE char *printed = CAPTURE(json_print(screen.out, whole));
	assert_harmless(printed, name);
	AUTO_FREE char *streamed = CAPTURE({
		struct table document = table_document(screen.out);
		table_name(&document, name, name);
		table_end(&document);
	});
	assert_harmless(streamed, name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_function_fills_every_format),
		cmocka_unit_test(rows_for_programs_are_not_kept),
		cmocka_unit_test(json_cannot_steer_a_terminal),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
