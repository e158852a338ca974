#include "top/tables.h"

#include <string.h>

#include "base/containers.h"
#include "render/reports/tables.h"
#include "render/text/stripped.h"

#define FACETS (BY_KIND | BY_SITE | WITH_SHARES | IDLE_LAST)

static const struct layout threads_layout = {
	"Threads",
	.columns = {
		{ "tid", "TID", COLUMN_ID, 7, 50 },
		{ "thread", "THREAD", COLUMN_NAME, 0, 0 },
		{ "activity", "NOW", COLUMN_WORD, 10, 40 },
		{ "running", "RUNNING", COLUMN_NUMBER, 7, 0 },
		{ "runnable", "RUNNABLE", COLUMN_NUMBER, 8, 60 },
		{ "blocked", "BLOCKED", COLUMN_NUMBER, 7, 30 },
		{ "bar", "", COLUMN_BAR, 16, 76 },
		{ "switches", "SWITCHES/S", COLUMN_NUMBER, 10, 92 },
		{ "function", "MOSTLY IN", COLUMN_NAME, 0, 110 },
	},
};

static const struct layout functions_layout = {
	"Running",
	.columns = {
		{ "share", "SHARE", COLUMN_NUMBER, 6, 0 },
		{ "seconds", "TIME", COLUMN_NUMBER, 8, 50 },
		{ "bar", "", COLUMN_BAR, 10, 70 },
		{ "function", "FUNCTION", COLUMN_NAME, 0, 0 },
		{ "location", "WHERE", COLUMN_NAME, 0, 60 },
		{ "threads", "THREAD", COLUMN_NAME, 0, 100 },
	},
};

static const struct layout waits_layout = {
	"Waits",
	.columns = {
		{ "share", "SHARE", COLUMN_NUMBER, 6, 0 },
		{ "seconds", "TIME", COLUMN_NUMBER, 8, 110 },
		{ "count", "WAITS", COLUMN_NUMBER, 8, 110 },
		{ "activity", "KIND", COLUMN_WORD, 10, 0 },
		{ "function", "FUNCTION", COLUMN_NAME, 0, 0 },
		{ "object", "OBJECT", COLUMN_NAME, 0, 50 },
		{ "waker", "WAKER", COLUMN_NAME, 0, 70 },
		{ "threads", "THREAD", COLUMN_NAME, 0, 140 },
	},
};

void tables_init(struct pane panes[PANE_COUNT])
{
	panes[PANE_THREADS] = (struct pane){ "busiest first", .layout = &threads_layout };
	panes[PANE_FUNCTIONS] = (struct pane){ "hottest first", .layout = &functions_layout };
	panes[PANE_WAITS] =
		(struct pane){ "longest first, idle waits last", .layout = &waits_layout };
}

/* Of the window, so that 100% is one thread all the time. */
static void put_share(struct table *table, const char *key, const struct entry *entry, enum ink ink,
		      double ns)
{
	const struct times *times = &entry->row.times;
	struct figure share = ns > 10 * entry->bar_ns
				      ? figure_of("%.0fx", ns / MAX(entry->bar_ns, 1))
				      : figure_percent(ns, entry->bar_ns);
	bool is_rough = times->estimated_ns > times_total_ns(times) / 100 && ns > 0 &&
			!strchr("<>", share.text[0]);
	table_figure(table, key, ns > 0 ? ink : INK_FAINT, ns,
		     figure_of("%s%s", is_rough ? "~" : "", share.text));
}

static const struct entry *add_thread(struct pane *pane, const struct picture *picture,
				      const struct thread_profile *thread)
{
	const struct profile *profile = picture->profile;
	struct table *table = &pane->table;
	uint32_t tid = profile->dictionary->threads[thread->id].tid;
	struct entry *entry = pane_add(
		pane,
		(struct entry){ .key = xasprintf("%s (%u)", thread_name(profile, thread->id), tid),
				.row.times = thread->times,
				.bar_ns = profile_duration_ns(profile) });
	for (size_t i = 0; i < thread->share_count; i++)
		arrput(entry->row.shares, &thread->shares[i]);
	put_thread(table, "thread", profile, thread->id);
	struct presence now = picture->presences[thread->id];
	if (now.is_known && now.state != STATE_GONE)
		put_activity(table, now.state, now.kind, true);
	else
		table_text(table, "activity", INK_FAINT, now.is_known ? "exited" : "-");
	for (int state = 0; state < STATE_COUNT; state++) {
		if (mask_takes(profile->filter->states, state))
			put_share(table, thread_state_name(state), entry, state_ink(state),
				  thread->times.state_ns[state]);
		else
			table_text(table, thread_state_name(state), INK_FAINT, "-");
	}
	double rate = thread->switches * 1e9 / MAX(entry->bar_ns, 1);
	table_figure(table, "switches", INK_PLAIN, rate,
		     rate > 0 && rate < 1 ? figure_of("<1") : figure_of("%.0f", rate));
	AUTO_ARRAY struct row *sites = sum_rows(profile, thread, 1, BY_SITE);
	if (sites && times_total_ns(&sites->times) > times_total_ns(&thread->times) / 2)
		put_line(table, profile, sites);
	return entry;
}

/* Takes over the row's shares, and the key. */
static struct entry *add_row(struct pane *pane, const struct profile *profile, struct row *row,
			     char *key)
{
	struct entry *entry = pane_add(
		pane, (struct entry){ key, .row = *row, .bar_ns = profile_duration_ns(profile) });
	row->shares = NULL;
	AUTO_FREE char *threads = describe_threads(profile, row);
	put_time(&pane->table, "seconds", &row->times, entry->bar_ns);
	put_share(&pane->table, "share", entry, INK_BOLD, times_total_ns(&row->times));
	put_line(&pane->table, profile, row);
	table_text(&pane->table, "threads", INK_FAINT, "%s", threads);

	AUTO_ARRAY struct row *names = split_row(profile, &entry->row, BY_THREAD_NAME);
	size_t size;
	AUTO_FCLOSE FILE *keywords = open_memstream(&entry->keywords, &size);
	array_each(name, names)
		if (keywords)
			fprintf(keywords, "%s\n", thread_name(profile, name->situation.thread));
	return entry;
}

static void add_function(struct pane *pane, const struct profile *profile, struct row *row)
{
	const struct dictionary *dictionary = profile->dictionary;
	const struct frame *frame = &dictionary->frames[row->site.frame];
	const char *module = dictionary_text(dictionary, dictionary->modules[frame->module].path);
	AUTO_FREE char *anchor = describe_unsaid_anchor(dictionary, row->site);
	AUTO_FREE char *program = name_as_run(dictionary, basename(module));
	add_row(pane, profile, row, site_name(profile, row));
	if (*anchor || !frame->file)
		table_text(&pane->table, "location", INK_FAINT, "%s", *anchor ? anchor : program);
}

static void add_wait(struct pane *pane, const struct profile *profile, struct row *row)
{
	struct table *table = &pane->table;
	bool is_blocked = row->situation.state == STATE_BLOCKED;
	AUTO_FREE char *site = site_name(profile, row);
	AUTO_FREE char *anchor = describe_unsaid_anchor(profile->dictionary, row->site);
	AUTO_FREE char *objects = describe_objects(&table->screen, profile, row);
	AUTO_ARRAY struct waker_row *wakers = row_wakers(profile, row, WAKERS_BY_NAME);
	AUTO_FREE char *waker = wakers ? describe_ending(profile, row, wakers, false) : xstrdup("");
	/* The column's title says as much, and the room is scarce. */
	char *verb = strstr(waker, "woken by ");
	if (verb && is_blocked && verb - waker <= (int)strlen("99% "))
		memmove(verb, verb + strlen("woken by "), strlen(verb + strlen("woken by ")) + 1);

	uint32_t line = is_blocked ? profile->dictionary->frames[row->site.frame].line : 0;
	char *key =
		xasprintf("%s %s %u %d", activity_name(&row->situation), site, line, row->is_idle);
	add_row(pane, profile, row, key)->is_idle = row->is_idle;
	put_wait_count(table, row);
	put_activity(table, row->situation.state, row->situation.kind, true);
	if (*anchor)
		table_name(table, "function", anchor);
	table_name(table, "object", objects);
	table_name(table, "waker", waker);
}

void tables_fill(struct pane panes[PANE_COUNT], const struct picture *picture,
		 const struct screen *screen, const char *thread_key)
{
	const struct profile *profile = picture->profile;
	AUTO_ARRAY struct thread_profile *chosen = NULL;
	for (int id = 0; id < PANE_COUNT; id++)
		pane_clear(&panes[id], screen);
	array_each(thread, profile->threads) {
		const struct entry *entry = add_thread(&panes[PANE_THREADS], picture, thread);
		if (!thread_key || strcmp(entry->key, thread_key) == 0)
			arrput(chosen, *thread);
	}

	AUTO_ROWS struct row *rows = sum_rows(profile, chosen, arrlenu(chosen), FACETS);
	array_each(row, rows) {
		if (row->situation.state == STATE_RUNNING)
			add_function(&panes[PANE_FUNCTIONS], profile, row);
		else
			add_wait(&panes[PANE_WAITS], profile, row);
	}
}
