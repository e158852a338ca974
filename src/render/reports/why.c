#include <string.h>

#include "analysis/profile/processes.h"
#include "render/reports/tables.h"
#include "render/reports/why.h"
#include "render/text/advice.h"
#include "render/text/stripped.h"

#define SCHEMA 1
#define SMALLEST_ROW 0.01
#define MOST_GROUPS 5
#define DEEPEST_INDENT 10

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

static void add_footnote(struct table *table, const struct profile *profile,
			 const struct doing *key, const struct site *site)
{
	const struct dictionary *dictionary = profile->dictionary;
	bool is_obvious = (key->kind == KIND_SLEEP && key->waker.type == WAKER_TIMER) ||
			  (key->kind == KIND_DISK && key->waker.type == WAKER_DISK);
	AUTO_FREE char *waker =
		is_obvious ? xstrdup("") : describe_waker(&profile->sites, &key->waker);
	AUTO_FREE char *callee = callee_name(
		dictionary, key->state == STATE_BLOCKED && !key->object ? site->callee : 0);
	frame_id anchor = anchor_leads(dictionary, *site) ? 0 : site->anchor;
	const char *const pieces[][2] = {
		{ "", dictionary_text(dictionary, key->object) },
		{ "in ", callee },
		{ "under ", dictionary_text(dictionary, dictionary->frames[anchor].function) },
		{ key->waker.type == WAKER_HOLDER ? "held by " : "woken by ", waker },
	};
	AUTO_FREE char *text = xstrdup("");
	for (size_t i = 0; i < COUNT_OF(pieces); i++)
		if (*pieces[i][1])
			phrase_add(&text, "%s%s%s", *text ? ", " : "", pieces[i][0], pieces[i][1]);
	table_footnote(table, text);
}

/* Begins a row with a part's time. */
static void put_part_time(struct table *table, const struct path *path, const struct part *part)
{
	table_row(table);
	put_time(table, "seconds", &(struct times){ { part->ns }, part->estimated_ns },
		 path_wall_ns(path));
}

/* Begins a row with a part's time and thread. */
static void put_part_thread(struct table *table, const struct explanation *explanation,
			    const struct part *part)
{
	const struct path *path = &explanation->path;
	put_part_time(table, path, part);
	put_thread(table, "thread", explanation->profile, part->key.thread);
	table_flag(table, "traced", !part->key.is_untraced);
	if (part->key.is_untraced && path->untraced_ns < path_wall_ns(path))
		table_text(table, "traced", INK_YELLOW, "?");
}

void put_doing(struct table *table, const struct report *report, const struct doing *key)
{
	const struct profile *profile = report->profile;
	struct row row = { .site = sites_find(&profile->sites, key->stack, key->state) };
	put_activity(table, key->state, key->kind, true);
	put_string(table, "object", profile->dictionary, key->object);
	/* Programs find the gap at the end of the stack, and not in place of a function. */
	row.gap = table_is_for_people(table) ? key->gap : GAP_NONE;
	put_line(table, profile, &row);
	if (table_is_for_people(table)) {
		add_footnote(table, profile, key, &row.site);
		return;
	}
	AUTO_ARRAY frame_id *frames = dictionary_list_frames(profile->dictionary, key->stack);
	function_id *functions = NULL;
	array_each(frame, frames)
		arrput(functions, frame_function(&profile->dictionary->frames[*frame]));
	if (key->gap)
		arrput(functions, key->gap);
	put_functions(table, report, functions);
	put_waker_group(table, report, &key->waker);
}

static void put_part(struct table *table, const struct report *report,
		     const struct explanation *explanation, const struct part *part)
{
	put_part_thread(table, explanation, part);
	put_doing(table, report, &part->key);
}

/* A compiler spreads its time over hundreds of functions, which matter only together. */
static void put_small_parts(struct table *table, const struct explanation *explanation,
			    const struct part *small, double smallest_ns)
{
	AUTO_ARRAY struct part *groups = rank_parts(explanation->profile, small, PARTS_BY_STATE);
	struct part rest = { 0 };
	array_each(group, groups) {
		if (group - groups < MOST_GROUPS && group->ns >= 2 * smallest_ns) {
			put_part_thread(table, explanation, group);
			put_activity(table, group->key.state, KIND_NONE, true);
			table_text(table, "function", INK_FAINT, "(%u more)", group->members);
			continue;
		}
		rest.ns += group->ns;
		rest.estimated_ns += group->estimated_ns;
		rest.members += group->members;
	}
	if (rest.members) {
		put_part_time(table, &explanation->path, &rest);
		table_text(table, "function", INK_FAINT, "(%u more)", rest.members);
	}
}

static void print_parts(const struct screen *screen, const struct explanation *explanation,
			size_t limit)
{
	static const struct layout layout = {
		.columns = { NUMBER_COLUMN("share", NULL), NUMBER_COLUMN("seconds", NULL),
			     WORD_COLUMN("traced", NULL), NAME_COLUMN("thread", NULL),
			     WORD_COLUMN("activity", NULL), NAME_COLUMN("function", NULL),
			     DETAIL_COLUMN("location", NULL) },
		.notes_under = "activity",
		.footnotes_beside = true,
	};
	const struct path *path = &explanation->path;
	AUTO_ARRAY struct part *parts =
		rank_parts(explanation->profile, explanation->parts, PARTS_BY_SITE);
	struct table table = table_begin(AS_TEXT, screen, &layout, SIZE_MAX);
	double smallest_ns = SMALLEST_ROW * (path_wall_ns(path) - explanation->passed_over_ns);
	AUTO_ARRAY struct part *small = NULL;
	for (size_t i = 0; i < arrlenu(parts); i++) {
		if (limit == SIZE_MAX || (i < limit && parts[i].ns >= smallest_ns))
			put_part(&table, &(struct report){ .profile = explanation->profile },
				 explanation, &parts[i]);
		else
			arrput(small, parts[i]);
	}
	put_small_parts(&table, explanation, small, smallest_ns);
	if (explanation->passed_over_ns > 0) {
		put_part_time(&table, path, &(struct part){ .ns = explanation->passed_over_ns });
		table_text(&table, "function", INK_FAINT, "(filtered out)");
	}
	table_end(&table);
}

static void put_link(struct table *table, const struct explanation *explanation,
		     const struct link *link, uint32_t processes)
{
	const struct profile *profile = explanation->profile;
	AUTO_FREE char *name = (processes > 1 ? command_name : label_thread)(profile->dictionary,
									     link->key.thread);
	AUTO_FREE char *label = describe_runs(&table->screen, processes, name);
	table_row(table);
	if (processes <= 1)
		put_thread(table, "thread", profile, link->key.thread);
	table_name(table, "label", label);
	table_text(table, "label", INK_PLAIN, "%*s%s", 2 * (int)MIN(link->depth, DEEPEST_INDENT),
		   "", label);
	table_count(table, "depth", link->depth);
	table_share(table, "share", link->total_ns, path_wall_ns(&explanation->path));
	table_time(table, "seconds", link->total_ns, 0);
	table_time(table, "own_s", link->own_ns, 0);
	table_time(table, "start_s", link->first_ns - profile->recording->start_ns, 0);
	table_time(table, "end_s", link->last_ns - profile->recording->start_ns, 0);
}

static void print_chain(const struct screen *screen, const struct explanation *explanation,
			size_t limit)
{
	static const struct layout layout = {
		.columns = { NUMBER_COLUMN("share", "SHARE"), NUMBER_COLUMN("seconds", "TOTAL"),
			     NUMBER_COLUMN("own_s", "OWN"), NUMBER_COLUMN("tid", "TID"),
			     NAME_COLUMN("label", "WHO WAITED FOR WHOM") },
	};
	const struct path *path = &explanation->path;
	uint64_t shortest_ns = limit == SIZE_MAX ? 0 : SMALLEST_ROW * path_wall_ns(path);
	AUTO(joined_links_deinit) struct joined_links joined;
	joined_links_init(&joined, path, explanation->profile->dictionary, shortest_ns);
	AUTO_ARRAY uint32_t *chain = list_chain(&joined.path, limit, shortest_ns);
	if (arrlen(chain) < 2)
		return;
	struct table table = table_begin(AS_TEXT, screen, &layout, SIZE_MAX);
	uint64_t hidden_ns = path_wall_ns(path);
	array_each(index, chain) {
		put_link(&table, explanation, &joined.path.links[*index], joined.processes[*index]);
		hidden_ns -= joined.path.links[*index].own_ns;
	}
	fputc('\n', screen->out);
	table_end(&table);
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

static const char *const premises[PREMISE_COUNT] = {
	[ASSUME_SLEEPS] = "Sleeps keep their length.",
	[ASSUME_DEADLINES] = "Waits that end on a schedule keep to it, and so grow longer.",
	[ASSUME_ANSWERS] = "Disks and peers answer as fast as they did.",
	[ASSUME_ORDER] = "Threads wake each other in the same order.",
	[ASSUME_CHILDREN] = "A parent waits for the children that ended before it.",
	[ASSUME_DRAINING] = "A thread reads all that its feeder wrote to a pipe or socket.",
	[ASSUME_LOCKS] = "A lock is waited for until its holder is done.",
	[ASSUME_CPUS] = "The same CPUs are there, with the same other load.",
	[DOUBT_SLEEPS] = "Whether a sleep has a fixed length, or ends at a deadline.",
	[DOUBT_SCHEDULES] =
		"Whether deadlines would move with a loop that is earlier or less late.",
	[DOUBT_ARRIVALS] = "Whether input from outside would come any sooner.",
	[DOUBT_QUEUES] = "Whether a pipe, socket or queue would run empty or fill up.",
	[DOUBT_LOCKS] = "How often a lock that is held less would be found free.",
	[DOUBT_CPUS] = "How well waiting threads would move to the CPUs that come free.",
	[DOUBT_POOLS] = "Whether workers that finish early would take over other jobs.",
};

static void print_premises(const struct screen *screen, const struct prediction *prediction,
			   const char *heading, enum premise first, enum premise end)
{
	AUTO_FREE char *text = xstrdup("");
	for (enum premise premise = first; premise < end; premise++)
		if (prediction->rests_on[premise])
			phrase_add(&text, " %s", premises[premise]);
	if (*text || first == ASSUME_SLEEPS)
		screen_paragraph(screen, INK_FAINT, "%s%s", heading, text);
}

static void print_prediction(const struct screen *screen, const struct explanation *explanation)
{
	const struct prediction *prediction = &explanation->prediction;
	double wall_ns = path_wall_ns(&explanation->path);
	double low_ns = prediction->low_ns, high_ns = prediction->high_ns;
	double middle_ns = prediction_middle_ns(prediction);
	fputc('\n', screen->out);
	array_each(cut, explanation->cuts)
		screen_paragraph(screen, INK_PLAIN, "%s %g%% of the time in %s removed",
				 cut == explanation->cuts ? "With" : "and", 100 * cut->share,
				 cut->function);
	AUTO_FREE char *bounds = high_ns - low_ns > SMALLEST_ROW * wall_ns
					 ? xasprintf(" (%s to %s)", figure_time(low_ns).text,
						     figure_time(high_ns).text)
					 : xstrdup("");
	if (prediction->is_narrow)
		screen_paragraph(screen, INK_BOLD, "it would take about %s%s: %s less (%s).",
				 figure_time(middle_ns).text, bounds,
				 figure_time(wall_ns - middle_ns).text,
				 figure_percent(wall_ns - middle_ns, wall_ns).text);
	else
		screen_paragraph(screen, INK_BOLD,
				 "it would take between %s and %s: %s to %s less.",
				 figure_time(low_ns).text, figure_time(high_ns).text,
				 figure_percent(wall_ns - high_ns, wall_ns).text,
				 figure_percent(wall_ns - low_ns, wall_ns).text);
	print_premises(screen, prediction, "The recording leaves this open:", DOUBT_SLEEPS,
		       PREMISE_COUNT);
	print_premises(
		screen, prediction,
		"This assumes that the program does the same work, and waits only where it did.",
		ASSUME_SLEEPS, DOUBT_SLEEPS);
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

static void put_prediction(struct table *document, const struct explanation *explanation)
{
	struct table cuts = table_within(document, "cuts", SIZE_MAX);
	array_each(cut, explanation->cuts) {
		table_row(&cuts);
		table_name(&cuts, "function", cut->function);
		table_json(&cuts, "percent", json_real(100 * cut->share));
	}
	table_end(&cuts);
	const struct prediction *prediction = &explanation->prediction;
	bool is_known = explanation->has_prediction;
	table_json(document, "predicted_wall_s",
		   prediction->is_narrow ? json_seconds(prediction_middle_ns(prediction))
					 : json_null());
	table_json(document, "predicted_low_s",
		   is_known ? json_seconds(prediction->low_ns) : json_null());
	table_json(document, "predicted_high_s",
		   is_known ? json_seconds(prediction->high_ns) : json_null());
}

void render_why_json(FILE *out, const struct explanation *explanation)
{
	const struct profile *profile = explanation->profile;
	const struct path *path = &explanation->path;
	struct table document = table_document(out);
	table_count(&document, "schema", SCHEMA);
	put_thread(&document, "thread", profile, path->subject);
	table_time(&document, "from_s", path->window.from_ns - profile->recording->start_ns, 0);
	table_time(&document, "wall_s", path_wall_ns(path), 0);
	table_time(&document, "untraced_s", path->untraced_ns, 0);
	table_time(&document, "filtered_out_s", explanation->passed_over_ns, 0);
	put_prediction(&document, explanation);

	AUTO(report_names_deinit) struct report_names names = { 0 };
	AUTO_ARRAY struct part *parts = rank_parts(profile, explanation->parts, PARTS_BY_STACK);
	struct table table = table_within(&document, "path", SIZE_MAX);
	array_each(part, parts)
		put_part(&table, &(struct report){ profile, .names = &names }, explanation, part);
	table_end(&table);

	AUTO_ARRAY uint32_t *chain = list_chain(path, SIZE_MAX, 0);
	table = table_within(&document, "chain", SIZE_MAX);
	array_each(index, chain)
		put_link(&table, explanation, &path->links[*index], 1);
	table_end(&table);
	table_end(&document);
}
