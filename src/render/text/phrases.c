#include "render/text/phrases.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/profile/processes.h"
#include "base/containers.h"
#include "render/text/stripped.h"

#define NEARLY_ALL 0.9
#define OBJECT_COLUMNS 40
#define LONG_RUNNABLE 0.05 /* of the threads' time */
#define MOST_CPU_HOLDERS 3

const char *activity_name(const struct situation *situation)
{
	return situation->kind ? wait_kind_name(situation->kind)
			       : thread_state_name(situation->state);
}

char *frame_location(const struct dictionary *dictionary, frame_id id)
{
	const struct frame *frame = &dictionary->frames[id];
	const char *file = basename(dictionary_text(dictionary, frame->file));
	return *file && frame->line ? xasprintf("%s:%u", file, frame->line) : xstrdup(file);
}

char *describe_states(const struct times *times)
{
	double total_ns = times_total_ns(times);
	return xasprintf("%s running, %s waiting for a CPU, %s blocked",
			 figure_percent(times->state_ns[STATE_RUNNING], total_ns).text,
			 figure_percent(times->state_ns[STATE_RUNNABLE], total_ns).text,
			 figure_percent(times->state_ns[STATE_BLOCKED], total_ns).text);
}

const char *waker_function(const struct sites *sites, const struct waker *waker)
{
	struct site site = sites_find(sites, waker->stack, STATE_BLOCKED);
	return dictionary_text(sites->dictionary, site_function(sites, site));
}

char *describe_waker(const struct sites *sites, const struct waker *waker)
{
	static const char *const phrases[WAKER_TYPE_COUNT] = {
		[WAKER_UNKNOWN] = "",
		[WAKER_TIMER] = "a timer",
		[WAKER_DISK] = "a disk interrupt",
		[WAKER_NETWORK] = "a network interrupt",
		[WAKER_INTERRUPT] = "an interrupt",
		[WAKER_IDLE] = "an idle CPU",
		[WAKER_THROTTLE] = "cgroup throttling",
	};
	if (phrases[waker->type])
		return xstrdup(phrases[waker->type]);
	string_id id = waker_name(sites->dictionary, waker);
	const char *name = id ? dictionary_text(sites->dictionary, id) : "a thread";
	if (waker->type == WAKER_OUTSIDER)
		return waker->pid ? xasprintf("%s (pid %u, not recorded)", name, waker->pid)
				  : xasprintf("%s (not recorded)", name);
	const char *function = waker_function(sites, waker);
	return xasprintf("%s%s%s", name, *function ? " in " : "", function);
}

/* Without the path of a Go package that has a domain: "caddy/v2.Run", "gzip.(*Writer).Close". */
static char *brief_name(const struct dictionary *dictionary, const struct frame *frame)
{
	AUTO_FREE char *name = function_as_run(dictionary, frame_function(frame));
	const char *brief = name, *slash = name + strcspn(name, "/[(< ");
	if (!memchr(name, '.', slash - name) ||
	    fnmatch("*.go", dictionary_text(dictionary, frame->file), 0) != 0)
		return TAKE(name);
	for (; *slash == '/'; slash += 1 + strcspn(slash + 1, "/[("))
		brief = fnmatch("/v+([0-9]).*", slash, FNM_EXTMATCH) == 0 ? brief : slash + 1;
	return xstrdup(brief);
}

char *site_name(const struct profile *profile, const struct row *row)
{
	const struct dictionary *dictionary = profile->dictionary;
	frame_id frame = row->site.frame;
	if (!row->gap && (!frame || profile->sites.owners[frame] == OWNER_LOADER))
		return xstrdup(frame ? "[loader]" : "[kernel]");
	return row->gap ? function_name(dictionary, row->gap)
			: brief_name(dictionary, &dictionary->frames[frame]);
}

char *site_label(const struct profile *profile, const struct row *row)
{
	const struct dictionary *dictionary = profile->dictionary;
	frame_id frame = row->site.frame;
	if (row->gap || !(dictionary->frames[frame].flags & FRAME_UNNAMED) ||
	    profile->sites.owners[frame] == OWNER_LOADER)
		return site_name(profile, row);
	AUTO_FREE char *name =
		function_as_run(dictionary, frame_function(&dictionary->frames[frame]));
	string_id anchor = dictionary->frames[row->site.anchor].function;
	return anchor_leads(dictionary, row->site)
		       ? xasprintf("%s > %s", dictionary_text(dictionary, anchor), name)
		       : TAKE(name);
}

char *describe_anchor(const struct dictionary *dictionary, struct site site)
{
	string_id function = dictionary->frames[site.anchor].function;
	return site.anchor ? xasprintf("under %s", dictionary_text(dictionary, function))
			   : xstrdup("");
}

char *describe_unsaid_anchor(const struct dictionary *dictionary, struct site site)
{
	return anchor_leads(dictionary, site) ? xstrdup("") : describe_anchor(dictionary, site);
}

char *describe_runs(const struct screen *screen, size_t count, const char *command)
{
	return count > 1 ? xasprintf("%zu %s %s", count, screen->unicode ? "×" : "x", command)
			 : xstrdup(command);
}

char *describe_threads(const struct profile *profile, const struct row *row)
{
	const char *unit = counts_threads(profile) ? "threads" : "rows";
	return xstrdup(row->threads > 1 ? figure_count(row->threads, "", unit).text
					: thread_name(profile, row->situation.thread));
}

static char *describe_duration(const struct profile *profile)
{
	const struct recording *recording = profile->recording;
	struct figure whole = figure_time(recording->end_ns - recording->start_ns);
	if (!filter_has_range(profile->filter))
		return xstrdup(whole.text);
	return xasprintf("%.3f s to %.3f s of %s",
			 (profile->window.from_ns - recording->start_ns) / 1e9,
			 (profile->window.to_ns - recording->start_ns) / 1e9, whole.text);
}

/* "2 hosts, 3 processes, 9 threads". */
static char *describe_cast(const struct profile *profile)
{
	AUTO_ARRAY struct process_row *processes = profile_processes(profile);
	struct {
		string_id key;
	} *seen = NULL;
	array_each(row, processes)
		hmputs(seen, (typeof(*seen)){ profile->dictionary->processes[row->id].host });
	struct figure hosts = figure_count(hmlen(seen), "host", "hosts");
	hmfree(seen);
	if (!counts_threads(profile))
		return xstrdup(hosts.text);
	bool has_many = profile->recording->has_many_hosts;
	return xasprintf("%s%s%s, %s", has_many ? hosts.text : "", has_many ? ", " : "",
			 figure_count(arrlen(processes), "process", "processes").text,
			 figure_count(arrlen(profile->threads), "thread", "threads").text);
}

void print_headline(const struct screen *screen, const struct profile *profile, const char *more)
{
	AUTO_FREE char *words =
		join_words(profile->dictionary, profile->recording->first_chunk.title);
	AUTO_FREE char *duration = describe_duration(profile);
	AUTO_FREE char *cast = describe_cast(profile);
	AUTO_FREE char *facts = xasprintf("%s, %s.", duration, cast);
	int room = screen->width - text_columns(facts) - 2;
	AUTO_FREE char *title = screen_fit(screen, words, MAX(room, 20), false);
	AUTO_FREE char *line = xasprintf("%s%s%s", title, *title ? ": " : "", facts);
	if (*more && text_columns(line) + (int)strlen(more) < screen->width) {
		screen_paragraph(screen, INK_PLAIN, "%s %s", line, more);
	} else {
		screen_paragraph(screen, INK_PLAIN, "%s", line);
		screen_paragraph(screen, INK_PLAIN, "%s", more);
	}
}

struct figure figure_waits(const struct row *row)
{
	if (row->waits <= 0)
		return figure_of("-");
	return figure_of("%s%.0f", row->estimated_waits > 0 ? "~" : "", MAX(row->waits, 1));
}

char *name_object(const struct profile *profile, const struct row *row)
{
	const char *object = dictionary_text(profile->dictionary, row->situation.object);
	const char *address = strchr(object, ' ');
	if (row->directions != DIRECTION_INBOUND || !address || strncmp(address, " at ", 4) == 0 ||
	    strncmp(address, " with ", 6) == 0 || strncmp(address, " inode ", 7) == 0)
		return xstrdup(object);
	/* An accepted Unix socket has the path of its listener. */
	const char *side = strncmp(object, "unix", 4) == 0 ? "at" : "from";
	return xasprintf("%.*s %s%s", (int)(address - object), object, side, address);
}

/* The length of what most of the time's objects start with, up to a host's ":" or a folder's "/".
 */
static size_t find_stem(const struct profile *profile, const struct row *objects, double whole_ns,
			size_t *count)
{
	AUTO_FREE char *first = name_object(profile, objects);
	for (size_t length = strlen(first); length > 1; length--) {
		if (!strchr(":/", first[length - 1]))
			continue;
		double ns = 0;
		*count = 0;
		array_each(object, objects) {
			AUTO_FREE char *name = name_object(profile, object);
			if (strncmp(name, first, length) != 0)
				continue;
			ns += times_total_ns(&object->times);
			++*count;
		}
		if (ns >= NEARLY_ALL * whole_ns)
			return length;
	}
	return 0;
}

static char *fold_objects(const struct screen *screen, const struct profile *profile,
			  const struct row *objects, double whole_ns)
{
	AUTO_FREE char *first = name_object(profile, objects);
	double first_ns = times_total_ns(&objects[0].times);
	AUTO_FREE char *name = screen_fit(screen, first, OBJECT_COLUMNS, true);
	if (first_ns >= NEARLY_ALL * whole_ns)
		return TAKE(name);
	size_t count = 0;
	size_t stem = first_ns < whole_ns / 2 ? find_stem(profile, objects, whole_ns, &count) : 0;
	if (!stem)
		return xasprintf("%s (%s) and %zu more", name,
				 figure_percent(first_ns, whole_ns).text, arrlenu(objects) - 1);
	AUTO_FREE char *pattern = xasprintf("%.*s*", (int)stem, first);
	AUTO_FREE char *brief = screen_fit(screen, pattern, OBJECT_COLUMNS, true);
	return xasprintf("%s (%zu of them)", brief, count);
}

/* Waiting for data is what a reader assumes, so only other operations are worth the room. */
static bool is_assumed(const char *operation)
{
	return !*operation || strcmp(operation, "read") == 0 || strcmp(operation, "receive") == 0 ||
	       strcmp(operation, "poll") == 0 || strcmp(operation, "reply") == 0;
}

char *describe_objects(const struct screen *screen, const struct profile *profile,
		       const struct row *row)
{
	AUTO_ARRAY struct row *all = split_row(profile, row, BY_OBJECT);
	AUTO_ARRAY struct row *objects = NULL;
	double named_ns = 0, whole_ns = times_total_ns(&row->times);
	array_each(object, all) {
		if (!object->situation.object)
			continue;
		arrput(objects, *object);
		named_ns += times_total_ns(&object->times);
	}
	if (!objects || named_ns < whole_ns / 2)
		return xstrdup("");
	if (row->one_of_many_ns > whole_ns / 2)
		return xstrdup(ANY_DESCRIPTOR);
	AUTO_FREE char *names = fold_objects(screen, profile, objects, named_ns);
	AUTO_ARRAY struct row *operations = split_row(profile, row, BY_OPERATION);
	const char *operation =
		dictionary_text(profile->dictionary, operations[0].situation.operation);
	if (is_assumed(operation) || times_total_ns(&operations[0].times) < MOST_OF_IT * whole_ns)
		return TAKE(names);
	return xasprintf("%s, %s", names, operation);
}

char *describe_path(const struct screen *screen, const struct profile *profile, struct site site)
{
	const struct dictionary *dictionary = profile->dictionary;
	AUTO_ARRAY frame_id *frames = dictionary_list_frames(dictionary, site.path);
	size_t first = 0, depth = arrlenu(frames);
	while (first < depth && !site.end && profile->sites.owners[frames[first]] == OWNER_RUNTIME)
		first++;
	char *path = xstrdup("");
	bool is_caller = false;
	for (size_t i = depth; i > (first < depth ? first : 0); i--) {
		if (text_columns(path) > screen->width)
			break;
		const struct frame *frame = &dictionary->frames[frames[i - 1]];
		bool is_nameless = is_caller && (frame->flags & FRAME_UNNAMED);
		is_caller |= frames[i - 1] == site.frame;
		if (is_nameless && strncmp(path, "? ", 2) == 0)
			continue;
		AUTO_FREE char *inner = path;
		AUTO_FREE char *name = is_nameless ? xstrdup("?") : brief_name(dictionary, frame);
		AUTO_FREE char *brief = screen_fit(screen, name, screen->width / 2, false);
		path = xasprintf("%s%s%s", brief, *inner ? " > " : "", inner);
	}
	return path;
}

static const char *verb_of(const struct situation *situation, enum waker_type type)
{
	if (situation->state == STATE_RUNNABLE)
		return type == WAKER_THROTTLE ? "held back by"
		       : type == WAKER_IDLE   ? "waking"
					      : "behind";
	if (type == WAKER_HOLDER)
		return "held by";
	bool is_thread = type == WAKER_THREAD || type == WAKER_OUTSIDER;
	return is_thread && situation->kind == KIND_LOCK ? "released by" : "woken by";
}

static char *name_waker(const struct profile *profile, const struct row *row,
			const struct waker_row *sum)
{
	const struct dictionary *dictionary = profile->dictionary;
	struct waker waker = sum->waker;
	waker.stack = 0;
	waker.pid = sum->is_one_thread ? waker.pid : 0;
	AUTO_FREE char *name = describe_waker(&profile->sites, &waker);
	if (!waker_is_recorded(&waker) ||
	    waker_name(dictionary, &waker) != dictionary->threads[row->situation.thread].name)
		return TAKE(name);
	return sum->is_one_thread ? xasprintf("%s %u", name, dictionary->threads[waker.thread].tid)
				  : xasprintf("another %s", name);
}

char *describe_ending(const struct profile *profile, const struct row *row,
		      const struct waker_row *waker, bool with_function)
{
	AUTO_FREE char *name = name_waker(profile, row, waker);
	const char *function = with_function ? waker_function(&profile->sites, &waker->waker) : "";
	double whole_ns = times_total_ns(&row->times);
	struct figure share = waker->ns < NEARLY_ALL * whole_ns
				      ? figure_of("%s ", figure_percent(waker->ns, whole_ns).text)
				      : (struct figure){ 0 };
	return xasprintf("%s%s %s%s%s", share.text, verb_of(&row->situation, waker->waker.type),
			 name, *function ? " in " : "", function);
}

char *describe_meanwhile(const struct profile *profile, const struct meanwhile *meanwhile)
{
	static const char *const waits[KIND_COUNT] = {
		[KIND_NETWORK] = "on the network",
		[KIND_DISK] = "on the disk",
		[KIND_LOCK] = "on a lock",
		[KIND_PIPE] = "on a pipe",
		[KIND_SLEEP] = "sleeping",
		[KIND_CHILD] = "awaiting a child",
		[KIND_PAGE_FAULT] = "paging",
		[KIND_STOPPED] = "stopped",
		[KIND_GC] = "awaiting the collector",
		[KIND_MEMORY] = "short of memory",
	};
	static const char *const states[STATE_COUNT] = { "running", "waiting for a CPU",
							 "waiting" };
	const char *function = dictionary_text(profile->dictionary, meanwhile->function);
	return xasprintf("which was %s%s%s", waits[meanwhile->kind] ?: states[meanwhile->state],
			 *function ? " in " : "", function);
}

bool waker_goes_without_saying(const struct row *row, const struct waker *waker)
{
	enum wait_kind kind = row->situation.kind;
	return (waker->type == WAKER_TIMER && (kind == KIND_SLEEP || kind == KIND_POLL)) ||
	       (waker->type == WAKER_DISK && (kind == KIND_DISK || kind == KIND_PAGE_FAULT)) ||
	       (kind == KIND_MEMORY && (waker->type == WAKER_TIMER || waker->type == WAKER_DISK));
}

bool is_for_any_of_many(const struct profile *profile, const struct row *row)
{
	double ns = row->one_of_many_ns;
	array_each(share, row->shares) {
		const char *operation =
			dictionary_text(profile->dictionary, (*share)->situation.operation);
		ns += strcmp(operation, "reply") == 0 ? (*share)->ns : 0;
	}
	return ns > times_total_ns(&row->times) / 2;
}

static void print_holders(const struct screen *screen, const struct profile *profile,
			  const struct row *row)
{
	AUTO_ARRAY struct waker_row *holders = row_wakers(profile, row, WAKERS_BY_NAME);
	AUTO_FREE char *line = xstrdup("");
	double whole_ns = times_total_ns(&row->times);
	for (size_t i = 0; i < MIN(arrlenu(holders), MOST_CPU_HOLDERS); i++) {
		struct waker waker = holders[i].waker;
		waker.stack = 0;
		waker.pid = 0;
		AUTO_FREE char *name = describe_waker(&profile->sites, &waker);
		AUTO_FREE char *longer = xasprintf(
			"%s%s %s %s%s", *line ? line : "Waiting for a CPU:", *line ? "," : "",
			figure_percent(holders[i].ns, whole_ns).text,
			waker.type == WAKER_IDLE       ? "waking "
			: waker.type == WAKER_THROTTLE ? ""
						       : "behind ",
			name);
		if (i && (holders[i].ns < whole_ns / 10 || text_columns(longer) > screen->width))
			break;
		free(line);
		line = TAKE(longer);
	}
	screen_paragraph(screen, INK_PLAIN, "%s", line);
}

void print_cpu_holders(const struct screen *screen, const struct profile *profile,
		       const struct thread_profile *threads, size_t thread_count)
{
	struct times times = { 0 };
	for (size_t i = 0; i < thread_count; i++)
		times_add(&times, &threads[i].times);
	if (times.state_ns[STATE_RUNNABLE] < LONG_RUNNABLE * times_total_ns(&times))
		return;
	AUTO_ROWS struct row *rows =
		sum_rows(profile, threads, thread_count, BY_KIND | WITH_SHARES);
	array_each(row, rows)
		if (row->situation.state == STATE_RUNNABLE)
			print_holders(screen, profile, row);
}
