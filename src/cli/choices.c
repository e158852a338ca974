#include "cli/choices.h"

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/messages.h"

#define LINE_COLUMNS 76

void fail_usage(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *message = xvasprintf(format, args);
	va_end(args);
	say("%s", message);
	free(message);
	exit(EXIT_USAGE);
}

size_t parse_choice(const char *option, const char *word, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (names[i] && strcmp(word, names[i]) == 0)
			return i;
	char *list = xstrdup("\nChoose from:");
	for (size_t i = 0; i < count; i++) {
		if (!names[i])
			continue;
		AUTO_FREE char *before = list;
		bool fits = strlen(strrchr(before, '\n')) + strlen(names[i]) < LINE_COLUMNS;
		list = xasprintf("%s%c%s%c", before, fits ? ' ' : '\n', names[i],
				 i + 1 < count ? ',' : '.');
	}
	fail_usage("%s cannot be '%s'%s", option, word, list);
}
