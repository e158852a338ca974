/* The tables of waits: by kind, object and call path, and the longest. */
#include <string.h>

#include "analysis/profile/ranking.h"
#include "base/clock.h"
#include "base/containers.h"
#include "render/reports/tables.h"

#define MOST_NOTES 3	  /* of one sort, under one row */
#define SMALLEST_NOTE 0.1 /* of the row's time */
#define IDLE_ROWS 3
/* In a recording that is shorter, a time of day tells the day too. */
#define UNAMBIGUOUS_NS (23 * 3600 * NS_PER_S)
#define KIND_FACETS (BY_KIND | WITH_SHARES)
#define PATH_FACETS (BY_KIND | BY_PATH | WITH_SHARES)
#define OBJECT_COLUMNS 24 /* what is left of a plain screen beside the figures */

#define OBJECT_FACETS (BY_KIND | BY_OBJECT | BY_OPERATION | WITH_SHARES)

#define LENGTH_KEYS ",median_s,p99_s,longest_s,partial_count"
#define LENGTH_COLUMNS                                                                             \
	NUMBER_COLUMN("share", "SHARE"), NUMBER_COLUMN("seconds", "TIME"),                         \
		NUMBER_COLUMN("count", "WAITS"), NUMBER_COLUMN("median_s", "MEDIAN"),              \
		NUMBER_COLUMN("p99_s", "P99"), NUMBER_COLUMN("longest_s", "LONGEST")

void explain_lengths(const struct screen *screen, const struct report *report)
{
	if (!lengths_are_measured(report->profile))
		screen_paragraph(screen, INK_YELLOW,
				 "Waits were polled: counts and single lengths are rough, and "
				 "percentiles are unavailable. The bpf engine measures each wait.");
}

static void add_waker_note(struct table *table, const struct profile *profile,
			   const struct row *row, const struct waker_row *waker, bool with_path)
{
	if (waker_goes_without_saying(row, &waker->waker) || is_for_any_of_many(profile, row))
		return;
	struct site site = sites_find(&profile->sites, waker->waker.stack, STATE_BLOCKED);
	with_path &= site.frame && profile->dictionary->frames[site.frame].type != FRAME_MARKER;
	AUTO_FREE char *ending = describe_ending(profile, row, waker, !with_path);
	AUTO_FREE char *label = xasprintf("%s%s", ending, with_path ? ":" : "");
	AUTO_FREE char *path =
		with_path ? describe_path(&table->screen, profile, site) : xstrdup("");
	table_note(table, label, path);
}

static void add_waker_notes(struct table *table, const struct profile *profile,
			    const struct row *row, size_t most, bool with_paths)
{
	AUTO_ARRAY struct waker_row *wakers =
		row_wakers(profile, row,
			   row->situation.state == STATE_BLOCKED ? WAKERS_BY_SITE : WAKERS_BY_NAME);
	for (size_t i = 0; i < MIN(arrlenu(wakers), most); i++) {
		if (wakers[i].ns < SMALLEST_NOTE * times_total_ns(&row->times))
			break;
		if (row->situation.state != STATE_BLOCKED)
			wakers[i].waker.stack = 0;
		add_waker_note(table, profile, row, &wakers[i], with_paths);
	}
}

/* "network receive from fetch_reply mixed.c:71", for the lines that waited longest. */
static void add_site_notes(struct table *table, const struct profile *profile,
			   const struct row *row)
{
	const struct dictionary *dictionary = profile->dictionary;
	AUTO_ARRAY struct row *sites = split_row(profile, row, BY_SITE);
	const char *operation =
		dictionary_text(dictionary, row->one_of_many_ns > 0 ? 0 : row->situation.operation);
	double whole_ns = times_total_ns(&row->times);
	for (size_t i = 0; i < MIN(arrlenu(sites), MOST_NOTES); i++) {
		double ns = times_total_ns(&sites[i].times);
		if (i && ns < SMALLEST_NOTE * whole_ns)
			break;
		struct figure share = figure_of("%s ", figure_percent(ns, whole_ns).text);
		AUTO_FREE char *name = site_label(profile, &sites[i]);
		AUTO_FREE char *brief =
			screen_fit(&table->screen, name, table->screen.width / 2, false);
		AUTO_FREE char *location = frame_location(dictionary, sites[i].site.frame);
		AUTO_FREE char *label =
			xasprintf("%s%s%s%s%s in", arrlen(sites) > 1 ? share.text : "",
				  row->is_idle ? "idle: " : "", activity_name(&row->situation),
				  *operation ? " " : "", operation);
		AUTO_FREE char *place = xasprintf("%s%s%s", brief, *location ? "  " : "", location);
		table_note(table, label, place);
	}
}

static void add_lengths_note(struct table *table, const struct profile *profile,
			     const struct row *row)
{
	struct lengths lengths = row_lengths(profile, row);
	if (lengths.longest.ns <= 0)
		return;
	AUTO_FREE char *note =
		row->waits == 1 ? xasprintf("1 wait of %s", figure_length(lengths.longest).text)
		: lengths.median.ns > 0
			? xasprintf("%s waits: median %s, p99 %s, longest %s",
				    figure_waits(row).text, figure_length(lengths.median).text,
				    figure_length(lengths.p99).text,
				    figure_length(lengths.longest).text)
			: xasprintf("%s waits: longest %s", figure_waits(row).text,
				    figure_length(lengths.longest).text);
	table_note(table, note, "");
}

static void add_path_note(struct table *table, const struct profile *profile, const struct row *row)
{
	AUTO_FREE char *path = describe_path(&table->screen, profile, row->site);
	if (strstr(path, " > "))
		table_note(table, "", path);
}

static void put_wakers(struct table *table, const char *key, const struct report *report,
		       const struct row *row)
{
	AUTO_ARRAY struct waker_row *wakers =
		row && table->format == AS_JSON ? row_wakers(report->profile, row, WAKERS_BY_STACK)
						: NULL;
	if (!wakers) {
		table_json(table, key, json_null());
		return;
	}
	struct table list = table_within(table, key, report->limit);
	array_each(waker, wakers) {
		if (!table_row(&list))
			break;
		put_waker(&list, report, &waker->waker);
		put_time(&list, "seconds", &(struct times){ { waker->ns }, waker->estimated_ns },
			 0);
	}
	table_end(&list);
}

static void put_direction(struct table *table, const struct row *row)
{
	const char *name = row->directions == DIRECTION_INBOUND	   ? "inbound"
			   : row->directions == DIRECTION_OUTBOUND ? "outbound"
								   : NULL;
	table_json(table, "direction", name ? json_string(name) : json_null());
}

/* The cells of a row that was summed by these facets. */
static void put_wait(struct table *table, const struct report *report, const struct row *row,
		     unsigned facets)
{
	const struct profile *profile = report->profile;
	const struct situation *situation = &row->situation;
	put_activity(table, situation->state, situation->kind, !(facets & BY_OBJECT));
	if (facets & BY_OBJECT) {
		put_string(table, "object", profile->dictionary, situation->object);
		put_string(table, "operation", profile->dictionary, situation->operation);
		put_direction(table, row);
	}
	if (facets & BY_THREAD) {
		put_thread(table, "thread", profile, situation->thread);
		put_host(table, profile, thread_process(profile, situation->thread));
	} else {
		table_count(table, "threads", row->threads);
	}
	put_time(table, "seconds", &row->times, times_total_ns(&profile->times));
	table_time(table, "idle_s", row->idle_ns, 0);
	put_wait_count(table, row);
	if (facets & (BY_SITE | BY_PATH)) {
		put_site(table, report, row);
	} else if (facets & BY_OBJECT) {
		AUTO_ARRAY struct row *sites = split_row(profile, row, BY_SITE);
		put_line(table, profile, &sites[0]);
	}
	/* `waits` has the wakers of blocked time, and no other table would add to them. */
	if (facets & BY_THREAD)
		put_wakers(table, "wakers", report, row);
	else if (!(facets & BY_OBJECT))
		put_wakers(table, "cpu_holders", report,
			   situation->state == STATE_RUNNABLE ? row : NULL);
	put_lengths(table, profile, row);
}

typedef void add_notes(struct table *table, const struct profile *profile, const struct row *row);

/*
 * Sums `whole`, or else all the time. A table by object is one of blocked time. Only people get
 * `notes`.
 */
static void put_waits(struct table *table, const struct report *report, const struct row *whole,
		      unsigned facets, add_notes *notes)
{
	if (table_is_for_people(table) && facets != KIND_FACETS)
		facets |= IDLE_LAST;
	AUTO_ROWS struct row *rows = whole ? split_row(report->profile, whole, facets)
					   : profile_rows(report->profile, facets);
	array_each(row, rows) {
		if (((facets & BY_OBJECT) && row->situation.state != STATE_BLOCKED) ||
		    !table_row(table))
			continue;
		put_wait(table, report, row, facets);
		if (row->is_idle)
			table_text(table, "activity", INK_FAINT, "idle");
		if (notes && table_is_for_people(table))
			notes(table, report->profile, row);
	}
}

static void add_kind_notes(struct table *table, const struct profile *profile,
			   const struct row *row)
{
	if (row->situation.state == STATE_RUNNABLE)
		add_waker_notes(table, profile, row, MOST_NOTES, false);
}

static void fill_kinds(struct table *table, const struct report *report)
{
	put_waits(table, report, NULL, KIND_FACETS, add_kind_notes);
}

const struct report_table kinds_table = {
	fill_kinds,
	.layout.title = "States and kinds of wait",
	.layout.columns = { LENGTH_COLUMNS, WORD_COLUMN("activity", "STATE") },
	.layout.notes_under = "count",
	.layout.csv = "state,kind,threads,seconds,count,estimated" LENGTH_KEYS,
};

static void add_object_notes(struct table *table, const struct profile *profile,
			     const struct row *row)
{
	AUTO_FREE char *object =
		row->one_of_many_ns > 0 ? xstrdup(ANY_DESCRIPTOR) : name_object(profile, row);
	int room = OBJECT_COLUMNS + table->screen.width - PLAIN_WIDTH;
	AUTO_FREE char *brief = screen_fit(&table->screen, object, room, true);
	const char *for_none = row->situation.kind == KIND_SLEEP ? "none" : "unavailable";
	table_text(table, "object", *object ? INK_BLUE : INK_FAINT, "%s",
		   *object ? brief : for_none);
	if (text_columns(object) > room)
		table_note(table, "", object);
	add_site_notes(table, profile, row);
	add_waker_notes(table, profile, row, 1, false);
}

static void fill_objects(struct table *table, const struct report *report)
{
	put_waits(table, report, NULL, OBJECT_FACETS, add_object_notes);
}

const struct report_table objects_table = {
	fill_objects,
	.layout.title = "What was waited for",
	.layout.columns = { LENGTH_COLUMNS, DETAIL_COLUMN("object", "OBJECT") },
	.layout.notes_under = "count",
	.layout.csv = "kind,object,threads,seconds,count,estimated,operation,function,file,"
		      "line" LENGTH_KEYS,
};

static void fill_waits(struct table *table, const struct report *report)
{
	put_waits(table, report, NULL, OBJECT_FACETS | BY_THREAD | BY_SITE | BY_USER_STACK, NULL);
}

const struct report_table waits_table = { .fill = fill_waits };

static void add_place_notes(struct table *table, const struct profile *profile,
			    const struct row *row)
{
	AUTO_FREE char *threads = describe_threads(profile, row);
	AUTO_FREE char *objects = describe_objects(&table->screen, profile, row);
	table_name(table, "threads", threads);
	add_path_note(table, profile, row);
	if (*objects)
		table_note(table, "for", objects);
}

static void add_brief_notes(struct table *table, const struct profile *profile,
			    const struct row *row)
{
	add_place_notes(table, profile, row);
	add_waker_notes(table, profile, row, 1, true);
}

static void add_full_notes(struct table *table, const struct profile *profile,
			   const struct row *row)
{
	add_place_notes(table, profile, row);
	add_waker_notes(table, profile, row, MOST_NOTES, true);
	add_lengths_note(table, profile, row);
}

static void fill_paths(struct table *table, const struct report *report)
{
	put_waits(table, report, NULL, PATH_FACETS, add_full_notes);
}

const struct report_table paths_table = {
	fill_paths,
	.layout.title = "Call paths",
	.layout.columns = { NUMBER_COLUMN("share", "SHARE"), NUMBER_COLUMN("seconds", "TIME"),
			    WORD_COLUMN("activity", "STATE"), NAME_COLUMN("function", "FUNCTION"),
			    DETAIL_COLUMN("location", "LINE"), NAME_COLUMN("threads", "THREAD") },
	.layout.notes_under = "activity",
	.layout.csv =
		"state,kind,threads,seconds,count,estimated,function,file,line,stack" LENGTH_KEYS,
};

void print_brief_paths(const struct screen *screen, const struct report *report)
{
	static const char *const titles[] = { "Call paths", "Idle waits" };
	size_t limits[] = { report->limit,
			    report->limit == SIZE_MAX ? SIZE_MAX : MIN(report->limit, IDLE_ROWS) };
	struct row parts[2] = { 0 };
	set_idle_apart(report->profile, &parts[0], &parts[1]);
	for (int i = 0; i < 2; i++) {
		if (!parts[i].shares)
			continue;
		struct table table = table_begin(AS_TEXT, screen, &paths_table.layout, limits[i]);
		table.title = titles[i];
		put_waits(&table, report, &parts[i], PATH_FACETS, add_brief_notes);
		arrfree(parts[i].shares);
		table_end(&table);
	}
}

static void add_long_wait_notes(struct table *table, const struct profile *profile,
				const struct row *row, const struct waker *waker)
{
	add_path_note(table, profile, row);
	const char *operation = dictionary_text(profile->dictionary, row->situation.operation);
	AUTO_FREE char *name = name_object(profile, row);
	AUTO_FREE char *object = xasprintf("%s%s%s", name, *operation ? ", " : "", operation);
	if (row->situation.object)
		table_note(table, "for", object);
	if (waker->type)
		add_waker_note(table, profile, row,
			       &(struct waker_row){ .waker = *waker, .is_one_thread = true }, true);
}

static void fill_longest(struct table *table, const struct report *report)
{
	const struct profile *profile = report->profile;
	add_host_column(table, profile);
	array_each(wait, report->longest->waits) {
		const struct sample *sample = &wait->sample;
		struct row row = share_row(profile, wait->share);
		uint64_t realtime_ns = recording_realtime_ns(profile->recording, sample->start_ns);
		struct length length = { sample->duration_ns, !lengths_are_measured(profile),
					 sample_is_partial(sample) };
		table_row(table);
		table_time(table, "seconds", length.ns, 0);
		table_figure(table, "seconds", INK_BOLD, length.ns, figure_length(length));
		table_flag(table, "estimated", length.is_estimated);
		table_flag(table, "partial", length.is_lower_bound);
		table_time(table, "start_s",
			   (int64_t)(sample->start_ns - profile->recording->start_ns), 0);
		table_name(table, "time", figure_timestamp(realtime_ns).text);
		if (profile->recording->end_ns - profile->recording->start_ns < UNAMBIGUOUS_NS)
			table_figure(table, "time", INK_PLAIN, 0, figure_time_of_day(realtime_ns));
		put_thread(table, "thread", profile, sample->thread);
		put_host(table, profile, thread_process(profile, sample->thread));
		put_activity(table, sample->state, row.situation.kind, true);
		put_string(table, "object", profile->dictionary, row.situation.object);
		put_string(table, "operation", profile->dictionary, row.situation.operation);
		put_direction(table, &row);
		table_flag(table, "idle", wait->share->role.is_idle);
		put_site(table, report, &row);
		put_waker_group(table, report, &sample->waker);
		if (table_is_for_people(table))
			add_long_wait_notes(table, profile, &row, &sample->waker);
	}
}

const struct report_table longest_table = {
	fill_longest,
	.layout.title = "Longest waits",
	.layout.columns = { NUMBER_COLUMN("seconds", "LENGTH"), WORD_COLUMN("time", "BEGAN"),
			    WORD_COLUMN("activity", "STATE"), NAME_COLUMN("function", "FUNCTION"),
			    DETAIL_COLUMN("location", "LINE"), NUMBER_COLUMN("tid", "TID"),
			    NAME_COLUMN("thread", "THREAD") },
	.layout.notes_under = "time",
	.layout.csv =
		"seconds,estimated,partial,start_s,time,pid,tid,thread,state,kind,object,operation,"
		"function,file,line,stack,waker.type,waker.pid,waker.tid,waker.thread,waker.stack",
};

void explain_longest(const struct screen *screen, const struct report *report)
{
	if (report->longest->omits_idle)
		screen_paragraph(screen, INK_PLAIN,
				 "Idle waits, which are for new work, are left out. --state "
				 "blocked has them.");
	explain_lengths(screen, report);
}
