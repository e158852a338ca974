#include "render/others.h"

#include <string.h>

#include "base/containers.h"
#include "render/figures.h"
#include "render/phrases.h"

#define MOST_NAMES 3
#define OTHERS_COLUMNS 50 /* of the line, without the names */

/* "250 pool-*, gc, ...", for the groups that have no rows. Those of one name count as one. */
static char *name_others(const struct ranking *ranking, int columns)
{
	struct name_count {
		char *key;
		size_t value;
	} *counts = NULL;
	for (size_t i = ranking->telling; i < arrlenu(ranking->groups); i++) {
		const struct thread_group *group = &ranking->groups[i];
		size_t count = shget(counts, group->name) + arrlenu(group->threads);
		shput(counts, group->name, count);
	}
	char *names = xstrdup("");
	for (size_t i = 0; i < shlenu(counts); i++) {
		bool is_counted = counts[i].value > 1 && shlen(counts) > 1;
		AUTO_FREE char *before = names;
		names = xasprintf("%s%s%s%s", before, i ? ", " : "",
				  is_counted ? figure_of("%zu ", counts[i].value).text : "",
				  counts[i].key);
		int ending = i + 1 < shlenu(counts) ? strlen(", ...") : 0;
		if (i && (i == MOST_NAMES || text_columns(names) + ending > columns)) {
			free(names);
			names = xasprintf("%s, ...", before);
			break;
		}
	}
	shfree(counts);
	return names;
}

void print_others(const struct screen *screen, const struct profile *profile,
		  const struct ranking *ranking)
{
	AUTO_ARRAY struct thread_profile *threads = NULL;
	struct times times = { 0 };
	double busy_ns = 0;
	for (size_t i = ranking->telling; i < arrlenu(ranking->groups); i++) {
		array_each(thread, ranking->groups[i].threads)
			arrput(threads, *thread);
		times_add(&times, &ranking->groups[i].times);
		busy_ns += ranking->groups[i].busy_ns;
	}
	if (!threads)
		return;
	double wall_ns = times_total_ns(&times), running_ns = times.state_ns[STATE_RUNNING];
	AUTO_FREE char *names = name_others(ranking, screen->width - OTHERS_COLUMNS);
	AUTO_FREE char *who =
		xasprintf("%s (%s)",
			  figure_count(arrlen(threads), "more thread", "more threads").text, names);
	if (busy_ns >= 0.2 * wall_ns) {
		screen_paragraph(screen, INK_PLAIN, "%s, %s running.", who,
				 figure_time(running_ns).text);
		return;
	}
	AUTO_ARRAY struct row *rows = sum_rows(profile, threads, arrlenu(threads), BY_SITE);
	AUTO_FREE char *site = site_name(profile, &rows[0]);
	const char *how = running_ns > 0 ? "mostly idle" : "idle";
	struct figure end = running_ns > 0
				    ? figure_of(": %s running.", figure_time(running_ns).text)
				    : figure_of(".");
	AUTO_FREE char *line = xasprintf("%s, %s in %s%s", who, how, site, end.text);
	if (rows[0].threads > 1 && !rows[0].gap &&
	    times_total_ns(&rows[0].times) > MOST_OF_IT * wall_ns &&
	    text_columns(line) <= screen->width)
		screen_paragraph(screen, INK_PLAIN, "%s", line);
	else
		screen_paragraph(screen, INK_PLAIN, "%s, %s%s", who, how, end.text);
}
