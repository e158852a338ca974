#include "render/exports/labels.h"

#include <jansson.h>
#include <string.h>

#include "analysis/profile/processes.h"
#include "base/containers.h"
#include "base/text.h"
#include "render/text/caveats.h"
#include "render/text/phrases.h"

const char *activity_label(unsigned activity)
{
	return activity > STATE_BLOCKED ? wait_kind_name(activity - STATE_BLOCKED)
					: thread_state_name(activity);
}

char *function_label(const struct profile *profile, function_id function)
{
	AUTO_FREE char *name = function_name(profile->dictionary, function);
	return text_printable(name);
}

char *name_on_host(const struct profile *profile, thread_id thread, const char *name)
{
	AUTO_FREE char *host =
		text_printable(process_host(profile, thread_process(profile, thread)));
	return xasprintf("%s%s%s", name, *host ? " on " : "", host);
}

/* What the report would print, without the empty lines around it. */
static char *capture(const struct profile *profile, int width, bool is_headline)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	struct screen screen = { open_memstream(&text, &size), .width = width };
	if (!screen.out)
		abort();
	if (is_headline)
		print_headline(&screen, profile, "");
	else
		print_caveats(&screen, profile, false);
	fclose(screen.out);
	while (size && text[size - 1] == '\n')
		text[--size] = 0;
	return xstrdup(text + strspn(text, "\n"));
}

char *headline_label(const struct profile *profile)
{
	return capture(profile, 120, true);
}

char *caveats_label(const struct profile *profile, int width)
{
	return capture(profile, width, false);
}

uint32_t label_number(struct label **labels, const char *untrusted)
{
	if (!*labels) {
		sh_new_arena(*labels);
		shputs(*labels, (struct label){ (char *)"" });
	}
	AUTO_FREE char *text = text_printable(untrusted);
	ptrdiff_t number = shgeti(*labels, text);
	if (number >= 0)
		return number;
	shputs(*labels, (struct label){ text });
	return shlen(*labels) - 1;
}

void labels_cleanup(struct label **labels)
{
	shfree(*labels);
}

void print_json_label(FILE *out, const char *untrusted)
{
	AUTO_FREE char *text = text_printable(untrusted);
	json_auto_t *string = json_string(text);
	json_dumpf(string, out, JSON_ENCODE_ANY);
}
