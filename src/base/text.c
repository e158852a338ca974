#include "base/text.h"

#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "base/memory.h"

static int is_harmless(wchar_t character)
{
	int reorders = (character >= 0x202a && character <= 0x202e) ||
		       (character >= 0x2066 && character <= 0x2069);
	return iswprint(character) && !reorders;
}

char *text_printable(const char *untrusted)
{
	size_t left = strlen(untrusted);
	char *copy = xcalloc(4 * left + 1, 1), *out = copy;
	while (left) {
		wchar_t character;
		size_t size = mbrtowc(&character, untrusted, left, &(mbstate_t){ 0 });
		if (size <= left && is_harmless(character)) {
			out = mempcpy(out, untrusted, size);
		} else {
			size = 1;
			out += sprintf(out, "\\x%02x", (unsigned char)*untrusted);
		}
		untrusted += size;
		left -= size;
	}
	return copy;
}
