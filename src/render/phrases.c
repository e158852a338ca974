#include "render/phrases.h"

#include <string.h>

#include "analysis/profile/processes.h"
#include "base/containers.h"
#include "render/figures.h"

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

char *site_name(const struct profile *profile, const struct row *row)
{
	const struct dictionary *dictionary = profile->dictionary;
	frame_id frame = row->site.frame;
	if (!row->gap && (!frame || profile->sites.owners[frame] == OWNER_LOADER))
		return xstrdup(frame ? "[loader]" : "[kernel]");
	return function_name(dictionary,
			     row->gap ? row->gap : frame_function(&dictionary->frames[frame]));
}

void add_time_cells(struct grid *grid, const struct times *times, double whole_ns)
{
	double ns = times_total_ns(times);
	grid_add_cell(grid, INK_BOLD, "%s", figure_percent(ns, whole_ns).text);
	grid_add_cell(grid, INK_PLAIN, "%s", figure_estimate(ns, times->estimated_ns).text);
}

void add_activity_cell(struct grid *grid, const struct situation *situation)
{
	static const enum ink inks[STATE_COUNT] = { INK_GREEN, INK_YELLOW, INK_BLUE };
	grid_add_cell(grid, inks[situation->state], "%s", activity_name(situation));
}

void add_site_cells(struct grid *grid, const struct profile *profile, const struct row *row)
{
	frame_id frame =
		profile->sites.owners[row->site.frame] == OWNER_LOADER ? 0 : row->site.frame;
	AUTO_FREE char *name = site_name(profile, row);
	AUTO_FREE char *location = frame_location(profile->dictionary, frame);
	grid_add_cell(grid, INK_PLAIN, "%s", name);
	grid_add_cell(grid, INK_FAINT, "%s", location);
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

/* "2 hosts, 3 processes, 9 threads". Sums do not say how many threads they are of. */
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
	if (!recording_has(profile->recording, HAS_SAMPLES))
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
