#include "render/exports/trace_text.h"

#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"
#include "base/text.h"

static void append(uint8_t **text, char separator, const char *printable)
{
	if (*text)
		arrput(*text, separator);
	if (*printable)
		put_bytes(text, printable, strlen(printable));
}

static char *finish(const uint8_t *text)
{
	return text ? xstrndup((const char *)text, arrlenu(text)) : xstrdup("");
}

char *printable_words(const struct dictionary *dictionary, words_id words)
{
	AUTO_ARRAY const char **list = dictionary_list_words(dictionary, words);
	AUTO_ARRAY uint8_t *text = NULL;
	array_each(untrusted, list) {
		AUTO_FREE char *word = text_printable(*untrusted);
		append(&text, ' ', word);
	}
	return finish(text);
}

char *printable_function(const struct dictionary *dictionary, function_id function)
{
	AUTO_FREE char *untrusted = function_name(dictionary, function);
	return text_printable(untrusted);
}

char *printable_stack(const struct profile *profile, call_id call)
{
	AUTO_ARRAY uint8_t *text = NULL;
	for (; call; call = call_tree_get(&profile->tree, call).caller) {
		AUTO_FREE char *name = printable_function(
			profile->dictionary, call_tree_get(&profile->tree, call).function);
		append(&text, '\n', name);
	}
	return finish(text);
}
