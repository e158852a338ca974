#include "experiment/template.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"

/* What means the same to a shell wherever it stands, arithmetic included. */
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%"

/* The length of NAME, if {NAME} starts here; or 0. */
static size_t braced_length(const char *text, const char *at)
{
	size_t length =
		*at == '{' && (at == text || at[-1] != '$') ? parameter_name_length(at + 1) : 0;
	return length && at[length + 1] == '}' ? length : 0;
}

static ptrdiff_t parameter_at(const struct parameter *parameters, const char *text, const char *at)
{
	size_t length = braced_length(text, at);
	return length ? parameters_find(parameters, at + 1, length) : -1;
}

static void append(uint8_t **buffer, const char *text)
{
	put_bytes(buffer, text, strlen(text));
}

char *expand_word(const char *text, struct setting setting)
{
	if (!text)
		return NULL;
	AUTO_ARRAY uint8_t *word = NULL;
	for (const char *at = text; *at; at++) {
		ptrdiff_t parameter = parameter_at(setting.parameters, text, at);
		if (parameter < 0) {
			arrput(word, *at);
			continue;
		}
		append(&word, setting_value(setting, parameter));
		at = strchr(at, '}');
	}
	arrput(word, '\0');
	return xstrdup((char *)word);
}

/* `open` stacks up the quotes, brackets and comments that have begun. Returns how much it read. */
static size_t follow_quoting(char **open, const char *text, const char *at)
{
	char inside = arrlen(*open) ? arrlast(*open) : '\0';
	char closer = inside == '(' ? ')' : inside == '#' ? '\n' : inside;
	bool starts_word = at == text || strchr(" \t\n;&|(", at[-1]);
	if (*at == closer) {
		(void)arrpop(*open);
	} else if (inside == '\'' || inside == '#') {
		return 1;
	} else if (*at == '\\' && at[1]) {
		return 2;
	} else if (*at == '$' && at[1] == '(') {
		arrput(*open, '(');
		return 2;
	} else if (*at == '`' || (inside != '"' && strchr(starts_word ? "'\"(#" : "'\"(", *at))) {
		arrput(*open, *at);
	}
	return 1;
}

/*
 * A value goes into a variable at the script's start. Should the quoting be misjudged, as in a
 * here-document, the shell still never reads the value as code.
 */
static void put_value(uint8_t **prologue, uint8_t **script, const char *value, char inside)
{
	if (*value && !value[strspn(value, PLAIN)]) {
		append(script, value);
		return;
	}
	AUTO_FREE char *variable = xasprintf("dwell_value_%zu", arrlenu(*prologue));
	append(prologue, variable);
	append(prologue, "='");
	for (const char *at = value; *at; at++)
		put_bytes(prologue, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
	append(prologue, "'; ");
	append(script, inside == '"' ? "${" : inside == '\'' ? "'\"${" : "\"${");
	append(script, variable);
	append(script, inside == '"' ? "}" : inside == '\'' ? "}\"'" : "}\"");
}

char *expand_script(const char *text, struct setting setting)
{
	if (!text)
		return NULL;
	AUTO_ARRAY uint8_t *prologue = NULL, *script = NULL;
	AUTO_ARRAY char *open = NULL;
	for (const char *at = text; *at;) {
		ptrdiff_t parameter = parameter_at(setting.parameters, text, at);
		if (parameter >= 0) {
			put_value(&prologue, &script, setting_value(setting, parameter),
				  arrlen(open) ? arrlast(open) : '\0');
			at = strchr(at, '}') + 1;
		} else {
			size_t length = follow_quoting(&open, text, at);
			put_bytes(&script, at, length);
			at += length;
		}
	}
	arrput(prologue, '\0');
	arrput(script, '\0');
	return xasprintf("%s%s", (char *)prologue, (char *)script);
}

/* Whether so many letters added, dropped, changed or swapped make one name the other. */
static bool is_within(const char *one, const char *other, int slips) // NOLINT(misc-no-recursion)
{
	while (*one && tolower(*one) == tolower(*other))
		one++, other++;
	if (!slips || !*one || !*other)
		return strlen(one) + strlen(other) <= (size_t)slips;
	bool is_swap = one[0] == other[1] && one[1] == other[0];
	return is_within(one + 1, other, slips - 1) || is_within(one, other + 1, slips - 1) ||
	       is_within(one + 1 + is_swap, other + 1 + is_swap, slips - 1);
}

static bool is_used(const char *const *texts, const struct parameter *parameters, ptrdiff_t index)
{
	array_each(text, texts)
		for (const char *at = *text; at && *at; at++)
			if (parameter_at(parameters, *text, at) == index)
				return true;
	return false;
}

static void warn_once(char ***warnings, char *sentence)
{
	AUTO_FREE char *owned = sentence;
	array_each(earlier, *warnings)
		if (strcmp(*earlier, sentence) == 0)
			return;
	arrput(*warnings, TAKE(owned));
}

static struct error *check_stranger(const char *name, const char *const *texts,
				    const struct parameter *parameters, char ***warnings)
{
	/* These are whole programs in awk and sed. */
	if (fnmatch("@(print|next|exit|getline|p|d|q)", name, FNM_EXTMATCH) == 0)
		return NULL;
	array_each(parameter, parameters)
		if (is_within(name, parameter->name, MIN(strlen(parameter->name) / 3, 2)) &&
		    !is_used(texts, parameters, parameter - parameters))
			return error_new("{%s} is not a parameter\nDid you mean {%s}?", name,
					 parameter->name);
	warn_once(warnings, xasprintf("{%s} is not a parameter, so it stays as it is", name));
	return NULL;
}

struct error *check_templates(const char *const *texts, const struct parameter *parameters,
			      char ***warnings)
{
	array_each(text, texts) {
		for (const char *at = *text; at && *at; at++) {
			AUTO_FREE char *name = xstrndup(at + 1, braced_length(*text, at));
			bool is_foreign = at > *text && strchr("%@^", at[-1]); /* curl's, git's */
			if (*name && !is_foreign && parameter_at(parameters, *text, at) < 0)
				TRY(check_stranger(name, texts, parameters, warnings));
		}
	}
	array_each(parameter, parameters)
		if (!is_used(texts, parameters, parameter - parameters))
			warn_once(warnings,
				  xasprintf("nothing uses {%s}, so its values all run alike",
					    parameter->name));
	return NULL;
}
