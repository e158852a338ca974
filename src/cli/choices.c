#include "cli/choices.h"

#include <argp.h>
#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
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
	exit(argp_err_exit_status);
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

uint64_t parse_amount(const char *option, const char *text, bool is_size, uint64_t least,
		      uint64_t most)
{
	char *end;
	double number = strtoull(text, &end, 10);
	const char *units = "KMG", *unit = is_size && *end ? strchr(units, toupper(*end)) : NULL;
	if (unit) {
		number *= 1 << 10 * (unit - units + 1);
		end += strcasecmp(end + 1, "iB") == 0 ? 3 : strcasecmp(end + 1, "B") == 0 ? 2 : 1;
	}
	if (isdigit((unsigned char)*text) && !*end && number >= least && number <= most)
		return number;
	bool is_huge = most >> 40;
	if (is_size)
		fail_usage("%s takes a size from %juK to %ju%c, not '%s'", option, least >> 10,
			   most >> (is_huge ? 30 : 20), is_huge ? 'G' : 'M', text);
	fail_usage("%s takes a number from %ju to %ju, not '%s'", option, least, most, text);
}

size_t parse_limit(const char *option, const char *text)
{
	return parse_amount(option, text, false, 0, UINT32_MAX) ?: SIZE_MAX;
}

uint64_t parse_time_option(const char *option, const char *text)
{
	uint64_t ns;
	struct error *error = parse_duration(text, &ns);
	if (!error)
		return ns;
	say("%s: %s", option, error->message);
	error_destroy(error);
	exit(argp_err_exit_status);
}
