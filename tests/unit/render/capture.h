/* Catches what a renderer writes. */
#pragma once
#include <string.h>

#include "base/memory.h"
#include "render/reports/report.h"
#include "unit.h"

/* The text that `call` writes to `screen`, for the caller to free. */
#define CAPTURE(call)                                                                              \
	({                                                                                         \
		char *captured;                                                                    \
		size_t size;                                                                       \
		struct screen screen = { open_memstream(&captured, &size), PLAIN_WIDTH, false,     \
					 false };                                                  \
		call;                                                                              \
		fclose(screen.out);                                                                \
		captured;                                                                          \
	})

static inline void render_text(const struct screen *screen, const struct profile *profile,
			       enum report_key key, size_t limit)
{
	render_report(screen, (struct report){ profile, AS_TEXT, key, .limit = limit });
}

static inline void render_csv(FILE *out, const struct profile *profile, enum report_key key,
			      size_t limit)
{
	render_report(&(struct screen){ .out = out },
		      (struct report){ profile, AS_CSV, key, .limit = limit });
}

static inline void render_json(FILE *out, const struct profile *profile,
			       const struct longest *longest, size_t limit)
{
	render_report(&(struct screen){ .out = out },
		      (struct report){ profile, AS_JSON, .limit = limit, .longest = longest });
}

static inline void assert_has(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("no '%s' in:\n%s", part, text);
}

static inline void assert_lacks(const char *text, const char *part)
{
	if (strstr(text, part))
		fail_msg("'%s' in:\n%s", part, text);
}

static inline void assert_plain(const char *text)
{
	assert_lacks(text, "\033");
	AUTO_FREE char *copy = xstrdup(text);
	for (char *rest = copy; rest;)
		if (text_columns(strsep(&rest, "\n")) > PLAIN_WIDTH)
			fail_msg("too wide:\n%s", text);
}
