#include "top/sheets.h"

#include <string.h>

#include "base/containers.h"
#include "render/caveats.h"
#include "render/phrases.h"
#include "render/stack_lines.h"
#include "render/wait_phrases.h"

#define MOST_STACKS 50
#define INDENT 2

/* Stacks of the same functions may differ in their lines. */
static const struct situation *heaviest_situation(const struct row *row)
{
	const struct share *heaviest = row->shares[0];
	array_each(share, row->shares)
		if ((*share)->ns > heaviest->ns)
			heaviest = *share;
	return &heaviest->situation;
}

static void print_frames(const struct screen *screen, const struct profile *profile, stack_id stack)
{
	print_stack(screen, profile->dictionary, NULL, stack);
	if (stack_is_truncated(sites_find(&profile->sites, stack, STATE_BLOCKED).end))
		screen_indented(screen, INK_PLAIN, 2 * INDENT, "[truncated]");
}

static void print_waker(const struct screen *screen, const struct profile *profile,
			const struct row *row)
{
	bool is_blocked = row->situation.state == STATE_BLOCKED;
	AUTO_ARRAY struct waker_row *wakers =
		row_wakers(profile, row, is_blocked ? WAKERS_BY_STACK : WAKERS_BY_NAME);
	if (!wakers)
		return;
	AUTO_FREE char *ending = describe_ending(profile, row, wakers, false);
	screen_indented(screen, INK_PLAIN, INDENT, ending);
	if (is_blocked && wakers->waker.stack)
		print_frames(screen, profile, wakers->waker.stack);
}

static void print_one_stack(const struct screen *screen, const struct profile *profile,
			    const struct row *row, double whole_ns)
{
	double ns = times_total_ns(&row->times);
	AUTO_FREE char *objects = describe_objects(screen, profile, row);
	screen_paragraph(screen, INK_PLAIN, "%s  %s  %s%s%s  in %s",
			 figure_percent(ns, whole_ns).text,
			 figure_estimate(ns, row->times.estimated_ns).text,
			 activity_name(&row->situation), *objects ? " for " : "", objects,
			 row->threads > 1 ? figure_count(row->threads, "", "threads").text
					  : thread_name(profile, row->situation.thread));
	const struct situation *situation = heaviest_situation(row);
	AUTO_FREE char *gap = row->gap ? site_name(profile, row) : NULL;
	if (gap)
		screen_indented(screen, INK_PLAIN, 2 * INDENT, gap);
	else
		print_frames(screen, profile, situation->user_stack ?: situation->kernel_stack);
	print_waker(screen, profile, row);
	fputc('\n', screen->out);
}

void print_row_stacks(const struct screen *screen, const struct profile *profile,
		      const struct row *row)
{
	AUTO_ROWS struct row *stacks =
		split_row(profile, row, BY_KIND | BY_USER_STACK | WITH_SHARES);
	for (size_t i = 0; i < MIN(arrlenu(stacks), MOST_STACKS); i++)
		print_one_stack(screen, profile, &stacks[i], times_total_ns(&row->times));
	if (arrlen(stacks) > MOST_STACKS)
		screen_paragraph(screen, INK_PLAIN, "(%zu more)", arrlenu(stacks) - MOST_STACKS);
}

void print_notices(const struct screen *screen, const struct source *source)
{
	AUTO_FREE char *remark = source_status(source).remark;
	for (char *rest = remark; rest;)
		screen_paragraph(screen, INK_PLAIN, "%s", strsep(&rest, "\n"));
	if (!source->picture)
		return;
	const struct profile *profile = source->picture->profile;
	if (!profile->threads && profile_duration_ns(profile) > 0)
		screen_paragraph(screen, INK_PLAIN, "No thread's time matches the filters.");
	print_caveats(screen, profile, false);
	if (!lengths_are_measured(profile))
		screen_paragraph(
			screen, INK_PLAIN,
			"Waits are polled: their counts are rough, and wakers are unknown.");
}

void print_keys(const struct screen *screen)
{
	fputs("Keys\n"
	      "  Tab, Shift-Tab   Go to the next or the previous pane\n"
	      "  Up, Down, j, k   Move; also PgUp, PgDn, Home and End\n"
	      "  Enter            On a thread: narrow the other panes to it, or widen again\n"
	      "                   On a function or a wait: open its stacks\n"
	      "  Right, o         Open the stacks of any line; Left or Esc closes them\n"
	      "  /                Filter all panes as you type; Enter keeps the filter\n"
	      "  Esc              Clear the filter, and then the chosen thread\n"
	      "  s, r             Sort by the next column; reverse the order\n"
	      "  Space, p         Pause the screen; the recording goes on\n"
	      "  n                Read all notices\n"
	      "  q, Ctrl-C        Quit\n"
	      "\n"
	      "Figures\n"
	      "  100% is one thread for the whole window, and 12x is twelve of them.\n"
	      "  ~ marks an estimate. NOW is the state at the time in the top right corner.\n"
	      "  A runnable thread is ready, but waits for a CPU.\n",
	      screen->out);
	fprintf(screen->out, "  Bars: %s\n",
		screen->unicode ? "■ running, □ runnable, · blocked."
				: "# running, + runnable, . blocked.");
}
