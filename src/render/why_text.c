#include <string.h>

#include "analysis/profile/processes.h"
#include "render/figures.h"
#include "render/phrases.h"
#include "render/why.h"

#define SMALLEST_ROW 0.01
#define MOST_GROUPS 5
#define DEEPEST_INDENT 10

char *describe_missing_turns(const struct recording *recording)
{
	const char *engine = dictionary_text(&recording->dictionary, recording->first_chunk.engine);
	if (!recording_has(recording, HAS_SAMPLES))
		return xstrdup("sums from a server have no timeline\nUse a recording from the host "
			       "itself.");
	if (!recording_has(recording, HAS_WAKERS))
		return xasprintf("the %s engine cannot see every wake-up\n"
				 "Record as root, with --engine bpf.",
				 engine);
	if (!recording_has(recording, HAS_TIMELINE))
		return xstrdup("the recording has no timeline\nRecord without --timeline=off.");
	if (recording->missed_turns)
		return xstrdup("threads switched faster than the timeline's budget allows\n"
			       "Record with --timeline=full.");
	return xstrdup("some switches went unrecorded\nRecord again.");
}

char *label_thread(const struct dictionary *dictionary, thread_id id)
{
	const struct thread *thread = &dictionary->threads[id];
	const char *name = dictionary_text(dictionary, thread->name);
	if (thread->tid != dictionary->processes[thread->process].pid)
		return xstrdup(name);
	/* A forked copy that named itself still has its parent's command line. */
	AUTO_FREE char *label = process_label(dictionary, thread->process);
	return strstr(label, name) ? TAKE(label) : xstrdup(name);
}

static void print_heading(const struct screen *screen, const struct explanation *explanation)
{
	const struct profile *profile = explanation->profile;
	const struct path *path = &explanation->path;
	uint64_t origin_ns = profile->recording->start_ns;
	AUTO_FREE char *range = filter_has_range(profile->filter)
					? xasprintf(", from %.3f s to %.3f s",
						    (path->window.from_ns - origin_ns) / 1e9,
						    (path->window.to_ns - origin_ns) / 1e9)
					: xstrdup("");
	AUTO_FREE char *label = label_thread(profile->dictionary, path->subject);
	AUTO_FREE char *name = screen_fit(screen, label, screen->width / 2, false);
	screen_paragraph(screen, INK_BOLD, "%s %s (thread %u): %s%s",
			 path->untraced_ns == path_wall_ns(path) ? "Time and direct wakers of"
								 : "Critical path of",
			 name, profile->dictionary->threads[path->subject].tid,
			 figure_time(path_wall_ns(path)).text, range);
	fputc('\n', screen->out);
}

static void add_footnote(struct grid *grid, const struct profile *profile, const struct doing *key,
			 const struct site *site)
{
	const struct dictionary *dictionary = profile->dictionary;
	bool is_obvious = (key->kind == KIND_SLEEP && key->waker.type == WAKER_TIMER) ||
			  (key->kind == KIND_DISK && key->waker.type == WAKER_DISK);
	AUTO_FREE char *waker =
		is_obvious ? xstrdup("") : describe_waker(&profile->sites, &key->waker);
	const char *callee =
		key->state == STATE_BLOCKED && !key->object
			? dictionary_text(dictionary, dictionary->frames[site->callee].function)
			: "";
	const char *const pieces[][2] = {
		{ "", dictionary_text(dictionary, key->object) },
		{ "in ", callee },
		{ "under ",
		  dictionary_text(dictionary, dictionary->frames[site->anchor].function) },
		{ key->waker.type == WAKER_HOLDER ? "held by " : "woken by ", waker },
	};
	AUTO_FREE char *text = xstrdup("");
	for (size_t i = 0; i < COUNT_OF(pieces); i++) {
		if (!*pieces[i][1])
			continue;
		AUTO_FREE char *before = text;
		text = xasprintf("%s%s%s%s", before, *before ? ", " : "", pieces[i][0],
				 pieces[i][1]);
	}
	if (*text)
		grid_add_footnote(grid, text);
}

static void add_times(struct grid *grid, const struct path *path, double ns, double estimated_ns)
{
	grid_add_row(grid);
	add_time_cells(grid, &(struct times){ { ns }, estimated_ns }, path_wall_ns(path));
}

static void add_thread_cells(struct grid *grid, const struct explanation *explanation,
			     const struct part *part)
{
	const struct path *path = &explanation->path;
	bool is_marked = part->key.is_untraced && path->untraced_ns < path_wall_ns(path);
	add_times(grid, path, part->ns, part->estimated_ns);
	grid_add_cell(grid, INK_YELLOW, "%s", is_marked ? "?" : "");
	grid_add_cell(grid, INK_PLAIN, "%s", thread_name(explanation->profile, part->key.thread));
}

static void add_part(struct grid *grid, const struct explanation *explanation,
		     const struct part *part)
{
	const struct profile *profile = explanation->profile;
	const struct doing *key = &part->key;
	struct row row = { .situation = { .state = key->state, .kind = key->kind },
			   .gap = key->gap,
			   .site = sites_find(&profile->sites, key->stack, key->state) };
	add_thread_cells(grid, explanation, part);
	add_activity_cell(grid, &row.situation);
	add_site_cells(grid, profile, &row);
	add_footnote(grid, profile, key, &row.site);
}

static void add_remainder(struct grid *grid, const struct path *path, const struct part *sum,
			  const char *text)
{
	add_times(grid, path, sum->ns, sum->estimated_ns);
	for (int i = 0; i < 3; i++)
		grid_add_cell(grid, INK_PLAIN, "%s", "");
	grid_add_cell(grid, INK_FAINT, "(%s)", text);
}

/* A compiler spreads its time over hundreds of functions, which matter only together. */
static void add_small_parts(struct grid *grid, const struct explanation *explanation,
			    const struct part *small, double smallest_ns)
{
	AUTO_ARRAY struct part *groups = rank_parts(explanation->profile, small, PARTS_BY_STATE);
	struct part rest = { 0 };
	array_each(group, groups) {
		if (group - groups < MOST_GROUPS && group->ns >= 2 * smallest_ns) {
			add_thread_cells(grid, explanation, group);
			add_activity_cell(grid, &(struct situation){ .state = group->key.state });
			grid_add_cell(grid, INK_FAINT, "(%u more)", group->members);
			continue;
		}
		rest.ns += group->ns;
		rest.estimated_ns += group->estimated_ns;
		rest.members += group->members;
	}
	if (rest.members)
		add_remainder(grid, &explanation->path, &rest,
			      figure_count(rest.members, "more", "more").text);
}

static void print_parts(const struct screen *screen, const struct explanation *explanation,
			size_t limit)
{
	const struct path *path = &explanation->path;
	AUTO_ARRAY struct part *parts =
		rank_parts(explanation->profile, explanation->parts, PARTS_BY_SITE);
	AUTO(grid_deinit)
	struct grid grid = { .columns = { { .type = COLUMN_NUMBER },
					  { .type = COLUMN_NUMBER },
					  { .type = COLUMN_WORD },
					  { .type = COLUMN_NAME },
					  { .type = COLUMN_WORD },
					  { .type = COLUMN_NAME },
					  { .type = COLUMN_DETAIL } },
			     .footnote_column = 4,
			     .footnotes_beside = true };
	double smallest_ns = SMALLEST_ROW * (path_wall_ns(path) - explanation->passed_over_ns);
	AUTO_ARRAY struct part *small = NULL;
	for (size_t i = 0; i < arrlenu(parts); i++) {
		if (limit == SIZE_MAX || (i < limit && parts[i].ns >= smallest_ns))
			add_part(&grid, explanation, &parts[i]);
		else
			arrput(small, parts[i]);
	}
	add_small_parts(&grid, explanation, small, smallest_ns);
	if (explanation->passed_over_ns > 0)
		add_remainder(&grid, path, &(struct part){ .ns = explanation->passed_over_ns },
			      "filtered out");
	grid_print(&grid, screen);
}

static void print_chain(const struct screen *screen, const struct explanation *explanation,
			size_t limit)
{
	const struct path *path = &explanation->path;
	AUTO_ARRAY uint32_t *chain =
		list_chain(path, limit, limit == SIZE_MAX ? 0 : SMALLEST_ROW * path_wall_ns(path));
	if (arrlen(chain) < 2)
		return;
	AUTO(grid_deinit)
	struct grid grid = { .columns = { { "SHARE", COLUMN_NUMBER },
					  { "TOTAL", COLUMN_NUMBER },
					  { "OWN", COLUMN_NUMBER },
					  { "TID", COLUMN_NUMBER },
					  { "WHO WAITED FOR WHOM", COLUMN_NAME } } };
	const struct dictionary *dictionary = explanation->profile->dictionary;
	uint64_t hidden_ns = path_wall_ns(path);
	array_each(index, chain) {
		const struct link *link = &path->links[*index];
		AUTO_FREE char *label = label_thread(dictionary, link->key.thread);
		add_times(&grid, path, link->total_ns, 0);
		grid_add_cell(&grid, INK_PLAIN, "%s", figure_time(link->own_ns).text);
		grid_add_cell(&grid, INK_FAINT, "%u", dictionary->threads[link->key.thread].tid);
		grid_add_cell(&grid, INK_PLAIN, "%*s%s", 2 * (int)MIN(link->depth, DEEPEST_INDENT),
			      "", label);
		hidden_ns -= link->own_ns;
	}
	fputc('\n', screen->out);
	grid_print(&grid, screen);
	if (hidden_ns >= SMALLEST_ROW * path_wall_ns(path))
		screen_paragraph(screen, INK_FAINT,
				 "Shorter ones take %s together; --limit 0 shows them.",
				 figure_time(hidden_ns).text);
}

static void print_missing(const struct screen *screen, const struct explanation *explanation)
{
	const struct path *path = &explanation->path;
	if (path->untraced_ns <= path_wall_ns(path) / 1000)
		return;
	AUTO_FREE char *cause = describe_missing_turns(explanation->profile->recording);
	char *remedy = strrchr(cause, '\n');
	*remedy++ = '\0';
	fputc('\n', screen->out);
	if (path->untraced_ns == path_wall_ns(path))
		screen_paragraph(screen, INK_YELLOW,
				 "This is not a critical path: only sampled wake-ups are known, "
				 "because %s. %s",
				 cause, remedy);
	else
		screen_paragraph(screen, INK_YELLOW,
				 "%s (%s) has only sampled wake-ups, because %s. There "
				 "the path stops at the direct waker, and rows are marked ?. %s",
				 figure_time(path->untraced_ns).text,
				 figure_percent(path->untraced_ns, path_wall_ns(path)).text, cause,
				 remedy);
}

static void print_prediction(const struct screen *screen, const struct explanation *explanation)
{
	double wall_ns = path_wall_ns(&explanation->path);
	double gain_ns = wall_ns - explanation->predicted_ns;
	fputc('\n', screen->out);
	array_each(cut, explanation->cuts)
		screen_paragraph(screen, INK_PLAIN, "%s %g%% of the time in %s removed",
				 cut == explanation->cuts ? "With" : "and", 100 * cut->share,
				 cut->function);
	screen_paragraph(screen, INK_BOLD, "it would take about %s: %s less (%s).",
			 figure_time(explanation->predicted_ns).text, figure_time(gain_ns).text,
			 figure_percent(gain_ns, wall_ns).text);
	screen_paragraph(
		screen, INK_FAINT,
		"This assumes the same work, with the same wake-ups in the same order, "
		"and that other sleeps, disks and peers take as long as they did. A thread "
		"that never waited for another is taken never to, except for its children.");
}

void render_why_text(const struct screen *screen, const struct explanation *explanation,
		     size_t limit)
{
	print_heading(screen, explanation);
	print_parts(screen, explanation, limit);
	print_chain(screen, explanation, limit);
	print_missing(screen, explanation);
	if (explanation->has_prediction)
		print_prediction(screen, explanation);
}
