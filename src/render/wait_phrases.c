#include "render/wait_phrases.h"

#include <string.h>

#include "base/containers.h"
#include "render/phrases.h"

#define NEARLY_ALL 0.9
#define OBJECT_COLUMNS 40
#define LONG_RUNNABLE 0.05 /* of the threads' time */
#define MOST_CPU_HOLDERS 3

struct figure figure_length(struct length length)
{
	if (length.ns <= 0)
		return figure_of("-");
	return figure_of("%s%s",
			 length.is_lower_bound ? ">="
			 : length.is_estimated ? "~"
					       : "",
			 figure_time(length.ns).text);
}

struct figure figure_waits(const struct row *row)
{
	if (row->waits <= 0)
		return figure_of("-");
	return figure_of("%s%.0f", row->estimated_waits > 0 ? "~" : "", MAX(row->waits, 1));
}

/* The length of what most of the time's objects start with, up to a host's ":" or a folder's "/".
 */
static size_t find_stem(const struct dictionary *dictionary, const struct row *objects,
			double whole_ns, size_t *count)
{
	const char *first = dictionary_text(dictionary, objects[0].situation.object);
	for (size_t length = strlen(first); length > 1; length--) {
		if (!strchr(":/", first[length - 1]))
			continue;
		double ns = 0;
		*count = 0;
		array_each(object, objects) {
			if (strncmp(dictionary_text(dictionary, object->situation.object), first,
				    length) != 0)
				continue;
			ns += times_total_ns(&object->times);
			++*count;
		}
		if (ns >= NEARLY_ALL * whole_ns)
			return length;
	}
	return 0;
}

static char *fold_objects(const struct screen *screen, const struct dictionary *dictionary,
			  const struct row *objects, double whole_ns)
{
	const char *first = dictionary_text(dictionary, objects[0].situation.object);
	double first_ns = times_total_ns(&objects[0].times);
	AUTO_FREE char *name = screen_fit(screen, first, OBJECT_COLUMNS, true);
	if (first_ns >= NEARLY_ALL * whole_ns)
		return TAKE(name);
	size_t count = 0;
	size_t stem =
		first_ns < whole_ns / 2 ? find_stem(dictionary, objects, whole_ns, &count) : 0;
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
	       strcmp(operation, "poll") == 0;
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
	AUTO_FREE char *names = fold_objects(screen, profile->dictionary, objects, named_ns);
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
		AUTO_FREE char *name = is_nameless
					       ? xstrdup("?")
					       : function_name(dictionary, frame_function(frame));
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
		[KIND_NETWORK] = "on the network", [KIND_DISK] = "on the disk",
		[KIND_LOCK] = "on a lock",	   [KIND_PIPE] = "on a pipe",
		[KIND_SLEEP] = "sleeping",	   [KIND_CHILD] = "awaiting a child",
		[KIND_PAGE_FAULT] = "paging",	   [KIND_STOPPED] = "stopped",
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
	       (waker->type == WAKER_DISK && (kind == KIND_DISK || kind == KIND_PAGE_FAULT));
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
