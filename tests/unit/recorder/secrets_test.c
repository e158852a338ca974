#include "unit.h"

#include <string.h>

#include "base/containers.h"
#include "recorder/secrets.h"

#define R REDACTED

/* Words are separated by |. */
static void assert_redacted(const char *typed, const char *expected)
{
	AUTO_FREE char *copy = xstrdup(typed);
	AUTO_ARRAY const char **words = NULL;
	for (char *rest = copy; rest;)
		arrput(words, strsep(&rest, "|"));
	AUTO(redacted_words_cleanup) char **kept = redact_words(words, arrlenu(words), 0);
	char line[256] = "";
	array_each(word, kept)
		snprintf(line + strlen(line), sizeof line - strlen(line), "%s%s",
			 word == kept ? "" : "|", *word);
	assert_string_equal(line, expected);
}

TEST(what_is_not_known_to_be_harmless_goes)
{
	assert_redacted("mysql|-h|ldap1|-pS3|shop", "mysql|-h|" R "|-p" R "|" R);
	assert_redacted("docker|login|-p|hunter", "docker|login|-p|" R);
	assert_redacted("curl|http://h/?key=S3", "curl|" R);
	assert_redacted("java|-Ddb.url=scott/S3@h", "java|-D" R);
	assert_redacted("app|--any=s3 cr3t|--any:S3|-----BEGIN", "app|--any=" R "|--" R "|--" R);
	assert_redacted("env|A=S3|hunter", "env|" R "|" R);
	assert_redacted("sh|-c|echo S3", "sh|-c|" R);
	assert_redacted("app|hunter2|-n|1234|123456|10.0.0.1", "app|" R "|-n|" R "|" R "|" R);
	assert_redacted("PASS=S3|-%S3", R "|-" R);
}

TEST(the_name_of_a_secret_is_a_veto)
{
	assert_redacted("app|--password|/|--api-key=/|/", "app|--password|" R "|--api-key=" R "|/");
	assert_redacted("app|-token|-S3|--pass|--S3", "app|-t" R "|" R "|--pass|" R);
	assert_redacted("cli|set|requirepass|1234", "cli|set|" R "|" R);
	assert_redacted("cc|-o|no/token.o|/", "cc|-o|" R "|/");
}

TEST(harmless_words_stay)
{
	const char *const lines[] = {
		"git|cherry-pick|--no-edit|-x|--|-|", "sleep|0.25|20000",
		"/no/such/g++|-o|/|--sysroot=/",      "psql|--no-password|--list",
		"pool|{mode}|--threads={n}",	      "-bash"
	};
	for (size_t i = 0; i < COUNT_OF(lines); i++)
		assert_redacted(lines[i], lines[i]);
}

TEST(a_title_keeps_its_role)
{
	const char *const titles[] = { "postgres: walwriter", "nginx: worker process",
				       "postgres: 15/main: logical replication launcher" };
	for (size_t i = 0; i < COUNT_OF(titles); i++)
		assert_redacted(titles[i], titles[i]);
	assert_redacted("nginx: master process nginx -p / -g env hunter;",
			"nginx: master process nginx -p / -g " R " " R);
	assert_redacted("app: master process app hunter", "app: master process app " R);
	assert_redacted("app: token hunter", "app: token " R);
	assert_redacted("worker redis://:S3@h|hunter", "worker " R "|" R);
	assert_redacted("redis://:S3@h", R);
}

static void assert_taken(char *found, const char *expected)
{
	AUTO_FREE char *text = found;
	assert_string_equal(text, expected);
}

TEST(a_runtime_keeps_its_tuning)
{
	const char *tuning = "-Xmx1g -XX:+UseZGC -XX:MaxRAM=2g -Da.b=true --stack-size=900 -ea";
	assert_taken(redact_options(tuning),
		     "-Xmx1g -XX:+UseZGC -XX:MaxRAM=2g -Da.b=true --stack-size=900 -e" R);
	assert_taken(redact_options("-Dpin=1234 -Da='b 12 c' --token=1 -javaagent:a=S3"),
		     "-Dpin=" R " -Da=" R " " R " " R " --token=" R " -j" R);
}

TEST(a_value_that_was_asked_for_loses_only_its_secrets)
{
	assert_taken(redact_value("/usr/bin:/bin"), "/usr/bin:/bin");
	assert_taken(redact_value("pg://me:a b@c@db/x"), "pg://" R "@db/x");
	assert_taken(redact_value("pg://me:S3@db/x?key=S3"), "pg://" R "@db/x?key=" R);
	assert_taken(redact_value("http://h/?token=S3@S3"), "http://" R);
	assert_taken(redact_value("thin:scott/S3@db"), R "@db");
	assert_taken(redact_value("host=db password = S3"), "host=db password = " R);
}

TEST(a_path_is_kept_as_far_as_it_leads_somewhere)
{
	assert_taken(redact_path("/dev/null", 0, 0), "/dev/null");
	assert_taken(redact_path("/dev/S3/null", 0, 0), "/dev/" R);
	assert_taken(redact_path("/dev/null/S3", 0, 0), "/dev/null/" R);
	assert_taken(redact_path("/S3", 0, 0), "/" R);
	assert_taken(redact_path("/gone/folder/pg://me:S3@db", strlen("/gone/folder"), 0),
		     "/gone/folder/" R);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_not_known_to_be_harmless_goes),
		cmocka_unit_test(the_name_of_a_secret_is_a_veto),
		cmocka_unit_test(harmless_words_stay),
		cmocka_unit_test(a_path_is_kept_as_far_as_it_leads_somewhere),
		cmocka_unit_test(a_title_keeps_its_role),
		cmocka_unit_test(a_runtime_keeps_its_tuning),
		cmocka_unit_test(a_value_that_was_asked_for_loses_only_its_secrets)
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
