#include "recorder/secrets.h"

#include <fnmatch.h>
#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"
#include "target/known_files.h"

#define MOST_WORDS 4096
#define LONGEST_NAME 64
#define LONGEST_SUBCOMMAND 20
#define MOST_DIGITS 5	  /* one-time codes have six */
#define MOST_ROLE_WORDS 3 /* "logical replication launcher" */

#define SPACE " \t\n"
#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define ALPHANUMERIC LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS
#define NAME_LETTERS ALPHANUMERIC "_.-"

struct redaction {
	struct known_files files;
	unsigned subcommands; /* how many more words may be one */
	bool follows_option, follows_secret_name;
	uint8_t *out;
};

/* Returns how much of the start of a word may be stored. */
typedef size_t word_rule(struct redaction *redaction, const char *word);

bool names_secret(const char *name, size_t length)
{
	static const char *const patterns[] = {
		"*passw*",   "*pass",	     "*pwd",	"*pw",	   "*passphrase*", "*passin",
		"*passout",  "*secret*",     "*token*", "*key",	   "*_key_*",	   "*auth",
		"*private*", "*credential*", "*cookie", "*bearer", "*signature",   "*authorization",
	};
	AUTO_FREE char *copy = xstrndup(name, MIN(length, 4 * LONGEST_NAME));
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], copy, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

static bool consists_of(const char *word, const char *letters, size_t longest)
{
	size_t length = strspn(word, letters);
	return length && length <= longest && !word[length];
}

static bool is_short_number(const char *word)
{
	const char *point = strchr(word, '.');
	return consists_of(word, DIGITS ".", MOST_DIGITS + !!point) && point == strrchr(word, '.');
}

/* The {NAME} that a sweep fills in. */
static bool is_placeholder(const char *word)
{
	return *word == '{' && strcmp(word + 1 + strspn(word + 1, NAME_LETTERS), "}") == 0;
}

static bool is_harmless_value(struct redaction *redaction, const char *word)
{
	return is_placeholder(word) || known_files_have(&redaction->files, word);
}

static size_t keep_of_option(struct redaction *redaction, const char *word)
{
	if (word[1] != '-')
		return strspn(word + 1, ALPHANUMERIC) ? 2 : 1;
	size_t name = strspn(word, NAME_LETTERS);
	if (!strspn(word + 2, ALPHANUMERIC) || name > LONGEST_NAME)
		return 2;
	if (word[name] != '=')
		return word[name] ? 2 : name;
	bool has_harmless_value =
		!names_secret(word, name) && is_harmless_value(redaction, word + name + 1);
	return has_harmless_value ? strlen(word) : name + 1;
}

static size_t keep_of_argument(struct redaction *redaction, const char *word)
{
	bool is_option = *word == '-' && word[strspn(word, "-")];
	bool is_subcommand = redaction->subcommands && !is_option &&
			     consists_of(word, LOWER "-", LONGEST_SUBCOMMAND);
	/* A switch such as --no-password takes no value. */
	bool is_vetoed =
		redaction->follows_secret_name &&
		!(strncmp(word, "--", 2) == 0 && consists_of(word, LOWER "-", LONGEST_NAME));
	size_t kept = 0;
	if (!is_vetoed && *word == '-')
		kept = keep_of_option(redaction, word);
	else if (!is_vetoed &&
		 (is_subcommand || (is_short_number(word) && !redaction->follows_option) ||
		  is_harmless_value(redaction, word)))
		kept = strlen(word);

	redaction->subcommands = is_subcommand ? redaction->subcommands - 1 : 0;
	redaction->follows_option = is_option && !strchr(word, '=');
	/* tokenizer.o names no secret, and --token=x has had its value. */
	redaction->follows_secret_name =
		!strpbrk(word, is_option ? "=" : "=./") && names_secret(word, strlen(word));
	return kept;
}

/* As in "postgres: 15/main: walwriter". */
static bool is_label(const char *word)
{
	return strcmp(word + strspn(word, NAME_LETTERS "/"), ":") == 0;
}

/* A server writes its title over its program's name: labels, its role, and maybe its arguments. */
static size_t keep_of_title(struct redaction *redaction, const char *word)
{
	bool is_first = !arrlen(redaction->out);
	if (is_label(word) && (is_first || (redaction->subcommands == MOST_ROLE_WORDS &&
					    !names_secret(word, strlen(word) - 1)))) {
		redaction->subcommands = MOST_ROLE_WORDS;
		return strlen(word);
	}
	if (!is_first)
		return keep_of_argument(redaction, word);
	bool is_program = consists_of(word, NAME_LETTERS "/+()[]", SIZE_MAX) ||
			  is_harmless_value(redaction, word);
	return is_program ? strlen(word) : 0;
}

/* -Xmx1g, -XX:+UseZGC and --stack-size=900 tune a runtime. A property may hold anything. */
static size_t keep_of_tuning(struct redaction *redaction, const char *word)
{
	size_t name = strspn(word, NAME_LETTERS ":+");
	if (redaction->follows_secret_name || fnmatch("-[-DX]*", word, 0) != 0)
		return keep_of_argument(redaction, word);
	if (word[name] != '=')
		return word[1] == 'X' && !word[name] ? name : keep_of_argument(redaction, word);
	const char *value = word + name + 1;
	bool is_property = word[1] == 'D';
	bool is_tuning =
		fnmatch(is_property ? "@(true|false)" : "@(true|false|+([0-9.])?([kmgKMG]))", value,
			FNM_EXTMATCH) == 0;
	redaction->follows_option = true; /* its value may go on, in quotes */
	return !names_secret(word, name) && (is_tuning || is_harmless_value(redaction, value))
		       ? strlen(word)
		       : name + 1;
}

static void put_word(struct redaction *redaction, const char *word, word_rule *rule)
{
	size_t kept = rule(redaction, word);
	put_bytes(&redaction->out, word, kept);
	if (word[kept])
		put_bytes(&redaction->out, REDACTED, strlen(REDACTED));
}

static void put_each_word(struct redaction *redaction, const char *text, word_rule *rule)
{
	AUTO_FREE char *copy = xstrdup(text);
	for (char *rest = copy, *word; (word = strsep(&rest, SPACE));) {
		if (!*word)
			continue;
		put_bytes(&redaction->out, " ", !!arrlen(redaction->out));
		put_word(redaction, word, rule);
	}
}

static char *take_text(struct redaction *redaction)
{
	arrput(redaction->out, '\0');
	AUTO_ARRAY uint8_t *out = TAKE(redaction->out);
	return xstrdup((const char *)out);
}

char **redact_words(const char *const *words, size_t count, pid_t pid)
{
	struct redaction redaction = { .files.pid = pid, .subcommands = 1 };
	char **kept = NULL;
	for (size_t i = 0; i < count; i++) {
		if (i) {
			put_word(&redaction, words[i], keep_of_argument);
		} else if (strpbrk(words[0], SPACE) &&
			   known_files_have(&redaction.files, words[0])) {
			put_bytes(&redaction.out, words[0], strlen(words[0]));
		} else {
			put_each_word(&redaction, words[0], keep_of_title);
			redaction.subcommands = !strpbrk(words[0], SPACE);
		}
		arrput(kept, take_text(&redaction));
	}
	known_files_deinit(&redaction.files);
	return kept;
}

void redacted_words_cleanup(char ***words)
{
	array_each(word, *words)
		free(*word);
	arrfree(*words);
}

words_id add_whole_words(struct dictionary *dictionary, const char *const *words, size_t count)
{
	words_id list = 0;
	for (size_t i = 0; i < MIN(count, MOST_WORDS); i++)
		list = dictionary_add_word(dictionary, list, words[i]);
	return count > MOST_WORDS ? dictionary_add_word(dictionary, list, "...") : list;
}

words_id add_redacted_words(struct dictionary *dictionary, const char *const *words, size_t count,
			    pid_t pid)
{
	AUTO(redacted_words_cleanup)
	char **kept = redact_words(words, MIN(count, MOST_WORDS + 1), pid);
	return add_whole_words(dictionary, (const char *const *)kept, arrlenu(kept));
}

char *redact_path(const char *path, size_t known_bytes, pid_t pid)
{
	AUTO(known_files_deinit) struct known_files files = { .pid = pid };
	if (!path[known_bytes] || known_files_have(&files, path))
		return xstrdup(path);
	known_bytes += strspn(path + known_bytes, "/");
	for (const char *slash; (slash = strchr(path + known_bytes, '/'));) {
		AUTO_FREE char *folder = xstrndup(path, slash - path);
		if (!known_files_have(&files, folder))
			break;
		known_bytes = slash + 1 - path;
	}
	return xasprintf("%.*s%s", (int)known_bytes, path, path[known_bytes] ? REDACTED : "");
}

char *redact_options(const char *value)
{
	struct redaction redaction = { 0 };
	put_each_word(&redaction, value, keep_of_tuning);
	known_files_deinit(&redaction.files);
	return take_text(&redaction);
}

/* Where the value of a secret begins, as in NAME=VALUE, --NAME VALUE or "NAME": VALUE; or NULL. */
static const char *find_named_secret(const char *text)
{
	while (*(text += strcspn(text, NAME_LETTERS))) {
		const char *name = text;
		text += strspn(text, NAME_LETTERS);
		size_t gap = strspn(text, SPACE "\"'=:");
		if (gap && text[gap] && names_secret(name, text - name))
			return text + gap;
	}
	return NULL;
}

char *redact_value(const char *value)
{
	/* A secret may hold quotes, spaces and @, so all that follows its name goes. */
	const char *secret = find_named_secret(value), *end = secret ?: strchr(value, '\0');
	const char *host = strrchr(value, '@'), *scheme = strstr(value, "://");
	const char *user = scheme && host && scheme < host ? scheme + 3 : value;
	if (!host || user >= end || !memchr(value, ':', host - value))
		return xasprintf("%.*s%s", (int)(end - value), value, secret ? REDACTED : "");
	return xasprintf("%.*s" REDACTED "%.*s%s", (int)(user - value), value,
			 (int)MAX(end - host, 0), host, secret && end > host ? REDACTED : "");
}
