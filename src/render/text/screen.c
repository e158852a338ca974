#include "render/text/screen.h"

#include <string.h>
#include <wchar.h>

#include "base/containers.h"
#include "base/text.h"

/* Steps over one character, and returns its columns. */
static int step(const char **at)
{
	wchar_t character;
	size_t size = mbrtowc(&character, *at, MB_LEN_MAX, &(mbstate_t){ 0 });
	bool is_valid = size && size <= MB_LEN_MAX;
	*at += is_valid ? size : 1;
	return is_valid ? MAX(wcwidth(character), 0) : 1;
}

int text_columns(const char *printable)
{
	int columns = 0;
	while (*printable)
		columns += step(&printable);
	return columns;
}

/* The end of the longest start of the text that fits. */
static const char *skip_columns(const char *text, int columns)
{
	for (const char *next = text; *next && (columns -= step(&next)) >= 0;)
		text = next;
	return text;
}

/* As "com.shop.Ledger.add", whose start says the least. */
static bool is_in_long_package(const char *text)
{
	size_t package = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_.");
	return package && text[package - 1] == '.' && memchr(text, '.', package - 1) &&
	       text[package] >= 'A' && text[package] <= 'Z' && !strchr(text, ' ');
}

char *screen_fit(const struct screen *screen, const char *untrusted, int columns, bool keep_end)
{
	AUTO_FREE char *text = text_printable(untrusted);
	int excess = text_columns(text) - columns;
	if (excess <= 0)
		return TAKE(text);
	const char *mark = screen->unicode ? "…" : "...";
	if (!keep_end && !is_in_long_package(text)) {
		const char *end = skip_columns(text, columns - text_columns(mark));
		return xasprintf("%.*s%s", (int)(end - text), text, mark);
	}
	const char *start = text;
	for (excess += text_columns(mark); excess > 0 && *start;)
		excess -= step(&start);
	return xasprintf("%s%s", mark, start);
}

void phrase_add(char **text, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *more = xvasprintf(format, args), *before = *text;
	va_end(args);
	*text = xasprintf("%s%s", before ?: "", more);
}

void screen_write(const struct screen *screen, enum ink ink, const char *printable)
{
	static const int codes[] = { [INK_BOLD] = 1,
				     [INK_FAINT] = 2,
				     [INK_GREEN] = 32,
				     [INK_YELLOW] = 33,
				     [INK_BLUE] = 36 };
	if (screen->colour && ink && *printable)
		fprintf(screen->out, "\033[%dm%s\033[0m", codes[ink], printable);
	else
		fputs(printable, screen->out);
}

void screen_indented(const struct screen *screen, enum ink ink, int indent, const char *untrusted)
{
	AUTO_FREE char *text = text_printable(untrusted);
	for (const char *start = text; *start; start += strspn(start, " ")) {
		const char *end = skip_columns(start, screen->width - indent);
		const char *space = *end ? memrchr(start + 1, ' ', end - start) : NULL;
		end = space ? space : end;
		AUTO_FREE char *line = xstrndup(start, end - start);
		fprintf(screen->out, "%*s", indent, "");
		screen_write(screen, ink, line);
		fputc('\n', screen->out);
		start = end;
	}
}

void screen_paragraph(const struct screen *screen, enum ink ink, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *untrusted = xvasprintf(format, args);
	va_end(args);
	screen_indented(screen, ink, 0, untrusted);
}
