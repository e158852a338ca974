#include "render/table/json.h"

#include <math.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"

#define FLAGS (JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_DIGITS)
#define DELETE 0x7f

json_t *json_seconds(double ns)
{
	return json_real(round(ns) / 1e9);
}

json_t *json_count(double count)
{
	return json_integer(llround(MIN(count, 0x1p62)));
}

json_t *json_text(const char *untrusted)
{
	json_t *text = untrusted ? json_string(untrusted) : json_null();
	if (text)
		return text;
	AUTO_FREE char *printable = text_printable(untrusted);
	return json_string(printable);
}

json_t *json_words(const struct dictionary *dictionary, words_id words)
{
	AUTO_ARRAY const char **list = dictionary_list_words(dictionary, words);
	json_t *array = json_array();
	array_each(word, list)
		json_array_append_new(array, json_text(*word));
	return array;
}

json_t *json_strings(const struct dictionary *dictionary, const string_id *ids)
{
	json_t *array = json_array();
	array_each(id, ids)
		json_array_append_new(array, json_text(dictionary_text(dictionary, *id)));
	return array;
}

/* Of the control characters, Jansson leaves one as it is. */
static int write_text(const char *text, size_t size, void *out)
{
	const char *end = text + size;
	for (const char *at; (at = memchr(text, DELETE, end - text)); text = at + 1)
		fprintf(out, "%.*s\\u007F", (int)(at - text), text);
	fwrite_unlocked(text, 1, end - text, out);
	return 0;
}

void json_write(FILE *out, const json_t *value)
{
	json_dump_callback(value, write_text, out, FLAGS);
}

void json_print(FILE *out, const json_t *document)
{
	json_dump_callback(document, write_text, out, FLAGS | JSON_INDENT(1));
	fputc('\n', out);
}
