#include "recorder/secrets.h"

#include <ctype.h>
#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"

#define MAX_WORDS 4096
#define SEPARATORS " \t\n&;,"

/* Programs that take a password after a one-letter option. */
static const struct {
	const char *program_prefix;
	char letter;
} short_options[] = {
	{ "mysql", 'p' }, { "mariadb", 'p' }, { "mongo", 'p' },	  { "sshpass", 'p' },
	{ "7z", 'p' },	  { "redis-", 'a' },  { "valkey-", 'a' }, { "curl", 'u' },
	{ "ldap", 'w' },  { "sqlcmd", 'P' },
};

struct redaction {
	char letter;	 /* of the password option of the program that was named last */
	bool hides_next; /* the option before asked for a secret */
	uint8_t *out;
};

bool names_secret(const char *name, size_t length)
{
	static const char *const endings[] = {
		"password",  "passwd",	  "pass",	   "pwd",	 "passphrase",	"passin",
		"passout",   "secret",	  "token",	   "apikey",	 "_key",	"-key",
		".key",	     "accesskey", "auth",	   "credential", "credentials", "cookie",
		"signature", "bearer",	  "authorization",
	};
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		size_t size = strlen(endings[i]);
		if (length >= size && strncasecmp(name + length - size, endings[i], size) == 0)
			return true;
	}
	return false;
}

/* Where a secret begins in NAME=VALUE, NAME:VALUE or "NAME":"VALUE"; or NULL. */
static const char *find_assignment(const char *token, size_t length)
{
	for (size_t at = 1; at < length; at++) {
		size_t name_end = at - (token[at - 1] == '"' || token[at - 1] == '\'');
		if ((token[at] == '=' || token[at] == ':') && names_secret(token, name_end))
			return token + at + 1;
	}
	return NULL;
}

/* Where the part before the @ of SCHEME://USER:PASSWORD@HOST begins; or NULL. */
static const char *find_userinfo(const char *token, size_t length, const char **end)
{
	const char *scheme = memmem(token, length, "://", 3);
	if (!scheme)
		return NULL;
	*end = memrchr(scheme, '@', token + length - scheme);
	return *end ? scheme + 3 : NULL;
}

static void note_program(struct redaction *redaction, const char *token, size_t length)
{
	const char *slash = memrchr(token, '/', length), *name = slash ? slash + 1 : token;
	for (size_t i = 0; i < COUNT_OF(short_options); i++) {
		const char *prefix = short_options[i].program_prefix;
		if (strncmp(name, prefix, strlen(prefix)) == 0 &&
		    !memchr(name, '.', token + length - name))
			redaction->letter = short_options[i].letter;
	}
}

/* Where the secret in a token begins, which is its end if the next token holds it; or NULL. */
static const char *find_secret(struct redaction *redaction, const char *token, size_t length)
{
	if (redaction->hides_next && strncmp(token, "--", 2) != 0)
		return token;
	if (length >= 2 && token[0] == '-' && token[1] == redaction->letter)
		return token + 2;
	/* curl also takes it as --user, and last among other letters. */
	if (redaction->letter == 'u' && token[0] == '-' && strncmp(token, "--user=", 7) == 0)
		return token + 7;
	if (redaction->letter == 'u' && token[0] == '-' &&
	    (token[1] == '-' ? length >= 6 && strncmp(token + length - 5, "-user", 5) == 0
			     : token[length - 1] == 'u'))
		return token + length;
	const char *value = find_assignment(token, length);
	if (value)
		return value;
	return token[0] == '-' && names_secret(token, length) ? token + length : NULL;
}

/*
 * A word may be a whole script or connection string, so it is read token by token. A value may
 * hold quoted spaces, so everything after the start of a secret goes.
 */
static void redact_word(struct redaction *redaction, const char *word)
{
	while (*word) {
		size_t gap = strspn(word, SEPARATORS), length = strcspn(word + gap, SEPARATORS);
		const char *token = word + gap, *end = token + length, *userinfo_end;
		const char *userinfo = find_userinfo(token, strcspn(token, " \t\n"), &userinfo_end);
		if (userinfo && !redaction->hides_next &&
		    !find_secret(redaction, token, userinfo - token)) {
			put_bytes(&redaction->out, word, userinfo - word);
			put_bytes(&redaction->out, REDACTED, strlen(REDACTED));
			word = userinfo_end;
			continue;
		}
		const char *secret = length ? find_secret(redaction, token, length) : NULL;
		redaction->hides_next = secret == end && end[-1] != '=';
		if (secret && secret < end) {
			put_bytes(&redaction->out, word, secret - word);
			put_bytes(&redaction->out, REDACTED, strlen(REDACTED));
			return;
		}
		note_program(redaction, token, length);
		put_bytes(&redaction->out, word, end - word);
		word = end;
	}
}

char *redact_text(const char *text)
{
	struct redaction redaction = { 0 };
	redact_word(&redaction, text);
	arrput(redaction.out, '\0');
	AUTO_ARRAY uint8_t *out = redaction.out;
	return xstrdup((const char *)out);
}

words_id add_redacted_words(struct dictionary *dictionary, const char *const *words, size_t count)
{
	struct redaction redaction = { 0 };
	words_id list = 0;
	for (size_t i = 0; i < MIN(count, MAX_WORDS); i++) {
		array_clear(redaction.out);
		redact_word(&redaction, words[i]);
		arrput(redaction.out, '\0');
		list = dictionary_add_word(dictionary, list, (const char *)redaction.out);
	}
	arrfree(redaction.out);
	return count > MAX_WORDS ? dictionary_add_word(dictionary, list, "...") : list;
}
