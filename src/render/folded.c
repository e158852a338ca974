#include "render/folded.h"

#include <math.h>
#include <string.h>

#include "analysis/profile/rows.h"
#include "base/containers.h"
#include "base/text.h"

/* The format has no quoting, and a semicolon would start another frame. */
static char *fold_name(const char *untrusted)
{
	char *name = text_printable(*untrusted ? untrusted : "[unknown]");
	for (char *at = name; (at = strchr(at, ';'));)
		*at = ':';
	return name;
}

static void fold(FILE *out, const struct profile *profile, double unit_ns)
{
	size_t count = function_count(profile->dictionary);
	AUTO_FREE char **names = xcalloc(count, sizeof *names);
	AUTO_ARRAY struct row *rows = profile_rows(profile, BY_THREAD_NAME | BY_WHOLE_STACK);
	array_each(row, rows) {
		double units = round(times_total_ns(&row->times) / unit_ns);
		if (units < 1)
			break;
		AUTO_FREE char *thread = fold_name(thread_name(profile, row->situation.thread));
		fputs(thread, out);
		AUTO_ARRAY function_id *functions = call_tree_list(&profile->tree, row->call);
		array_each(function, functions) {
			if (!names[*function]) {
				AUTO_FREE char *name =
					function_name(profile->dictionary, *function);
				names[*function] = fold_name(name);
			}
			fputc(';', out);
			fputs(names[*function], out);
		}
		fprintf(out, " %.0f\n", units);
	}
	for (size_t i = 0; i < count; i++)
		free(names[i]);
}

void render_folded(FILE *out, const struct profile *profile)
{
	fold(out, profile, 1e3);
}

void render_event_folded(FILE *out, const struct attribution *attribution)
{
	fold(out, &attribution->events, 1);
}
