#include "base/shell.h"

#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"

#define PLAIN "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_@%+=:,./-"

static void put_word(uint8_t **line, const char *text)
{
	if (*text && !text[strspn(text, PLAIN)]) {
		put_bytes(line, text, strlen(text));
		return;
	}
	arrput(*line, '\'');
	for (; *text; text++)
		put_bytes(line, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
	arrput(*line, '\'');
}

char *shell_join(const char *const *words, size_t count)
{
	AUTO_ARRAY uint8_t *line = NULL;
	for (size_t i = 0; i < count; i++) {
		if (i)
			arrput(line, ' ');
		put_word(&line, words[i]);
	}
	arrput(line, '\0');
	return xstrdup((const char *)line);
}

char *shell_word(const char *text)
{
	return shell_join(&text, 1);
}

bool shell_is_inert(const char *line)
{
	while (*(line += strspn(line, PLAIN " "))) {
		const char *last = *line == '\'' ? strchr(line + 1, '\'') : NULL;
		if (strncmp(line, "\\'", 2) == 0)
			last = line + 1;
		if (!last)
			return false;
		line = last + 1;
	}
	return true;
}
