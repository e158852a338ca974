#include "unit.h"

#include <string.h>

#include "base/containers.h"
#include "recorder/secrets.h"

/* Words are separated by |. */
static void assert_redacted(const char *typed, const char *expected)
{
	AUTO_FREE char *copy = xstrdup(typed);
	AUTO_ARRAY const char **words = NULL;
	for (char *rest = copy; rest;)
		arrput(words, strsep(&rest, "|"));
	AUTO(dictionary_deinit) struct dictionary dictionary;
	dictionary_init(&dictionary);
	AUTO_ARRAY const char **kept = dictionary_list_words(
		&dictionary, add_redacted_words(&dictionary, words, arrlenu(words)));
	char line[256] = "";
	array_each(word, kept)
		snprintf(line + strlen(line), sizeof line - strlen(line), "%s%s",
			 word == kept ? "" : "|", *word);
	assert_string_equal(line, expected);
}

TEST(secrets_go)
{
	assert_redacted("app|--password=s3 cr3t|-v", "app|--password=" REDACTED "|-v");
	assert_redacted("app|--api-key|s3|file", "app|--api-key|" REDACTED "|file");
	assert_redacted("env|PGPASSWORD=s3|psql", "env|PGPASSWORD=" REDACTED "|psql");
	assert_redacted("env|AWS_SECRET_ACCESS_KEY=s3", "env|AWS_SECRET_ACCESS_KEY=" REDACTED);
	assert_redacted("psql|postgres://me:s3@x@db/shop", "psql|postgres://" REDACTED "@db/shop");
	assert_redacted("psql|host=db password=s3", "psql|host=db password=" REDACTED);
	assert_redacted("curl|http://h/?a=1&token=s3", "curl|http://h/?a=1&token=" REDACTED);
	assert_redacted("curl|-H|Authorization: Bearer s3|url",
			"curl|-H|Authorization: " REDACTED "|url");
	assert_redacted("curl|-d|{\"password\":\"s3\"}", "curl|-d|{\"password\":" REDACTED);
	assert_redacted("curl|-su|me:s3|--user|me:s3", "curl|-su|" REDACTED "|--user|" REDACTED);
	assert_redacted("/usr/bin/mysql|-ps3|shop", "/usr/bin/mysql|-p" REDACTED "|shop");
	assert_redacted("sh|-c|redis-cli -a s3 ping", "sh|-c|redis-cli -a " REDACTED);
}

TEST(ordinary_words_stay)
{
	const char *const lines[] = { "cc1|-fdump-passes|token.c|-o|auth.o",
				      "mkdir|-p|build",
				      "cc|mysqld.c|-pthread",
				      "curl|http://example.org:8080/a|",
				      "sort|-k|1|keys",
				      "psql|--no-password|--host|db" };
	for (size_t i = 0; i < COUNT_OF(lines); i++)
		assert_redacted(lines[i], lines[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(secrets_go),
					    cmocka_unit_test(ordinary_words_stay) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
