#include "top/tables.h"

#include <string.h>

#include "base/containers.h"
#include "render/phrases.h"
#include "render/wait_phrases.h"

#define FACETS (BY_KIND | BY_SITE | WITH_SHARES)

static const struct field thread_fields[] = {
	{ "TID", FIELD_ID, 7, 50 },	     { "THREAD", FIELD_NAME, 0, 0 },
	{ "NOW", FIELD_WORD, 10, 40 },	     { "RUNNING", FIELD_AMOUNT, 7, 0 },
	{ "RUNNABLE", FIELD_AMOUNT, 8, 60 }, { "BLOCKED", FIELD_AMOUNT, 7, 30 },
	{ "", FIELD_BAR, 16, 76 },	     { "SWITCHES/S", FIELD_AMOUNT, 10, 92 },
	{ "MOSTLY IN", FIELD_NAME, 0, 110 }, { 0 },
};

static const struct field function_fields[] = {
	{ "SHARE", FIELD_AMOUNT, 6, 0 },
	{ "TIME", FIELD_AMOUNT, 8, 50 },
	{ "", FIELD_BAR, 10, 70 },
	{ "FUNCTION", FIELD_NAME, 0, 0 },
	{ "WHERE", FIELD_NAME, 0, 60 },
	{ "THREAD", FIELD_NAME, 0, 100 },
	{ 0 },
};

static const struct field wait_fields[] = {
	{ "SHARE", FIELD_AMOUNT, 6, 0 },
	{ "TIME", FIELD_AMOUNT, 8, 110 },
	{ "WAITS", FIELD_AMOUNT, 8, 110 },
	{ "KIND", FIELD_WORD, 10, 0 },
	{ "FUNCTION", FIELD_NAME, 0, 0 },
	{ "OBJECT", FIELD_NAME, 0, 50 },
	{ "WAKER", FIELD_NAME, 0, 70 },
	{ "THREAD", FIELD_NAME, 0, 140 },
	{ 0 },
};

void tables_init(struct pane panes[PANE_COUNT])
{
	panes[PANE_THREADS] = (struct pane){ .title = "Threads",
					     .usual_order = "busiest first",
					     .fields = thread_fields };
	panes[PANE_FUNCTIONS] = (struct pane){ .title = "Running",
					       .usual_order = "hottest first",
					       .fields = function_fields };
	panes[PANE_WAITS] = (struct pane){ .title = "Waits",
					   .usual_order = "longest first, idle threads last",
					   .fields = wait_fields };
}

static void add_cell(struct entry *entry, enum ink ink, double value, const char *text)
{
	entry->cells[entry->cell_count++] = (struct cell){ xstrdup(text), ink, value };
}

/* Of the window, so that 100% is one thread all the time. */
static void add_share(struct entry *entry, const struct profile *profile, enum ink ink, double ns)
{
	const struct times *times = &entry->row.times;
	double window_ns = profile_duration_ns(profile);
	struct figure share = ns > 10 * window_ns ? figure_of("%.0fx", ns / MAX(window_ns, 1))
						  : figure_percent(ns, window_ns);
	bool is_rough = times->estimated_ns > times_total_ns(times) / 100 && ns > 0 &&
			!strchr("<>", share.text[0]);
	add_cell(entry, ns > 0 ? ink : INK_FAINT, ns,
		 figure_of("%s%s", is_rough ? "~" : "", share.text).text);
}

static void add_presence(struct entry *entry, struct presence presence)
{
	struct situation situation = { .state = presence.state, .kind = presence.kind };
	if (!presence.is_known || presence.state == STATE_GONE)
		add_cell(entry, INK_FAINT, 0, presence.is_known ? "exited" : "-");
	else
		add_cell(entry, INK_GREEN + presence.state, 0, activity_name(&situation));
}

static struct entry thread_entry(const struct picture *picture, const struct thread_profile *thread)
{
	const struct profile *profile = picture->profile;
	uint32_t tid = profile->dictionary->threads[thread->id].tid;
	struct entry entry = { .key = xasprintf("%s (%u)", thread_name(profile, thread->id), tid),
			       .row.times = thread->times,
			       .bar_ns = profile_duration_ns(profile) };
	for (size_t i = 0; i < thread->share_count; i++)
		arrput(entry.row.shares, &thread->shares[i]);
	add_cell(&entry, INK_FAINT, tid, figure_of("%u", tid).text);
	add_cell(&entry, INK_PLAIN, 0, thread_name(profile, thread->id));
	add_presence(&entry, picture->presences[thread->id]);
	for (int state = 0; state < STATE_COUNT; state++) {
		if (mask_takes(profile->filter->states, state))
			add_share(&entry, profile, INK_GREEN + state,
				  thread->times.state_ns[state]);
		else
			add_cell(&entry, INK_FAINT, 0, "-");
	}
	add_cell(&entry, INK_PLAIN, 0, "");
	double rate = thread->switches * 1e9 / MAX(entry.bar_ns, 1);
	add_cell(&entry, INK_PLAIN, rate,
		 rate > 0 && rate < 1 ? "<1" : figure_of("%.0f", rate).text);
	AUTO_ARRAY struct row *sites = sum_rows(profile, thread, 1, BY_SITE);
	bool has_most = sites && times_total_ns(&sites->times) > times_total_ns(&thread->times) / 2;
	AUTO_FREE char *site = has_most ? site_name(profile, sites) : xstrdup("");
	add_cell(&entry, INK_PLAIN, 0, site);
	return entry;
}

/* Takes over the row's shares. */
static struct entry begin_entry(const struct profile *profile, struct row *row)
{
	struct entry entry = { .row = *row, .bar_ns = profile_duration_ns(profile) };
	row->shares = NULL;
	double ns = times_total_ns(&row->times);
	add_share(&entry, profile, INK_BOLD, ns);
	add_cell(&entry, INK_PLAIN, ns, figure_estimate(ns, row->times.estimated_ns).text);
	return entry;
}

static void add_threads(struct entry *entry, const struct profile *profile)
{
	AUTO_ARRAY struct row *names = split_row(profile, &entry->row, BY_THREAD_NAME);
	size_t size;
	AUTO_FCLOSE FILE *keywords = open_memstream(&entry->keywords, &size);
	array_each(name, names)
		if (keywords)
			fprintf(keywords, "%s\n", thread_name(profile, name->situation.thread));
	add_cell(entry, INK_FAINT, 0,
		 entry->row.threads > 1 ? figure_count(entry->row.threads, "", "threads").text
					: thread_name(profile, entry->row.situation.thread));
}

/* "under main", for a function that has no name; or NULL. */
static char *describe_anchor(const struct dictionary *dictionary, const struct row *row)
{
	string_id function = dictionary->frames[row->site.anchor].function;
	return row->site.anchor ? xasprintf("under %s", dictionary_text(dictionary, function))
				: NULL;
}

static struct entry function_entry(const struct profile *profile, struct row *row)
{
	const struct dictionary *dictionary = profile->dictionary;
	const struct frame *frame = &dictionary->frames[row->site.frame];
	struct entry entry = begin_entry(profile, row);
	entry.key = site_name(profile, row);
	AUTO_FREE char *location = frame_location(dictionary, row->site.frame);
	const char *module = dictionary_text(dictionary, dictionary->modules[frame->module].path);
	AUTO_FREE char *where = describe_anchor(dictionary, row)
					?: xstrdup(*location ? location : basename(module));
	add_cell(&entry, INK_PLAIN, 0, "");
	add_cell(&entry, INK_PLAIN, 0, entry.key);
	add_cell(&entry, INK_FAINT, 0, where);
	add_threads(&entry, profile);
	return entry;
}

static struct entry wait_entry(const struct profile *profile, const struct screen *screen,
			       struct row *row, bool is_idle)
{
	AUTO_FREE char *site = site_name(profile, row);
	AUTO_FREE char *objects = describe_objects(screen, profile, row);
	AUTO_ARRAY struct waker_row *wakers = row_wakers(profile, row, WAKERS_BY_NAME);
	AUTO_FREE char *waker = wakers ? describe_ending(profile, row, wakers, false) : xstrdup("");
	/* The column's title says as much, and the room is scarce. */
	char *verb = strstr(waker, "woken by ");
	if (verb && row->situation.state == STATE_BLOCKED && verb - waker <= (int)strlen("99% "))
		memmove(verb, verb + strlen("woken by "), strlen(verb + strlen("woken by ")) + 1);

	struct entry entry = begin_entry(profile, row);
	entry.is_idle = is_idle;
	entry.key = xasprintf("%s %s %u %d", activity_name(&row->situation), site,
			      row->situation.state == STATE_BLOCKED
				      ? profile->dictionary->frames[row->site.frame].line
				      : 0,
			      is_idle);
	add_cell(&entry, INK_PLAIN, row->waits, figure_waits(row).text);
	add_cell(&entry, INK_GREEN + row->situation.state, 0, activity_name(&row->situation));
	AUTO_FREE char *anchor = describe_anchor(profile->dictionary, row);
	add_cell(&entry, INK_PLAIN, 0, anchor ?: site);
	add_cell(&entry, INK_PLAIN, 0, objects);
	add_cell(&entry, INK_PLAIN, 0, waker);
	add_threads(&entry, profile);
	return entry;
}

void tables_fill(struct pane panes[PANE_COUNT], const struct picture *picture,
		 const struct screen *screen, const char *thread_key)
{
	const struct profile *profile = picture->profile;
	AUTO_ARRAY struct thread_profile *chosen = NULL;
	for (int id = 0; id < PANE_COUNT; id++)
		pane_clear(&panes[id]);
	array_each(thread, profile->threads) {
		struct entry entry = thread_entry(picture, thread);
		arrput(panes[PANE_THREADS].entries, entry);
		if (!thread_key || strcmp(entry.key, thread_key) == 0)
			arrput(chosen, *thread);
	}

	AUTO_ROWS struct row *rows = sum_rows(profile, chosen, arrlenu(chosen), FACETS);
	array_each(row, rows)
		if (row->situation.state == STATE_RUNNING)
			arrput(panes[PANE_FUNCTIONS].entries, function_entry(profile, row));

	for (int is_idle = 0; is_idle <= 1; is_idle++) {
		AUTO_ARRAY struct thread_profile *group = NULL;
		array_each(thread, chosen)
			if ((thread->is_idle && !thread_key) == is_idle)
				arrput(group, *thread);
		AUTO_ROWS struct row *waits = sum_rows(profile, group, arrlenu(group), FACETS);
		array_each(row, waits)
			if (row->situation.state != STATE_RUNNING)
				arrput(panes[PANE_WAITS].entries,
				       wait_entry(profile, screen, row, is_idle));
	}
}
