#include "cli/messages.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

void say(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);

	char *rest = message;
	for (const char *prefix = "dwell: "; rest; prefix = "  ") {
		AUTO_FREE char *line = text_printable(strsep(&rest, "\n"));
		fprintf(stderr, "%s%s\n", prefix, line);
	}
}

int fail_with(int status, struct error *error)
{
	say("%s", error->message);
	error_destroy(error);
	return status;
}
