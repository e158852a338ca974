#include "query/filter.h"

#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"

void filter_deinit(struct filter *filter)
{
	arrfree(filter->threads);
	arrfree(filter->hosts);
	arrfree(filter->pids);
	arrfree(filter->objects);
	arrfree(filter->functions);
}

bool filter_has_range(const struct filter *filter)
{
	return filter->from.base || filter->to.base || filter->last_ns;
}

bool filter_needs_samples(const struct filter *filter)
{
	return filter->kinds || filter->objects || filter->functions || filter->min_wait_ns;
}

bool filter_takes_all_states(const struct filter *filter)
{
	return !filter->states && !filter_needs_samples(filter);
}

bool filter_is_set(const struct filter *filter)
{
	return filter->threads || filter->hosts || filter->pids || filter->states ||
	       filter_has_range(filter) || filter_needs_samples(filter);
}

static uint64_t place_moment(struct moment moment, const struct recording *recording)
{
	uint64_t origin_ns =
		moment.base == MOMENT_REALTIME ? recording->first_chunk.realtime_ns : 0;
	uint64_t offset_ns = moment.ns - MIN(moment.ns, origin_ns);
	return recording->start_ns + MIN(offset_ns, recording->end_ns - recording->start_ns);
}

struct window filter_window(const struct filter *filter, const struct recording *recording)
{
	struct window window = { recording->start_ns, recording->end_ns };
	if (filter->from.base)
		window.from_ns = place_moment(filter->from, recording);
	if (filter->to.base)
		window.to_ns = place_moment(filter->to, recording);
	if (filter->last_ns && filter->last_ns < recording->end_ns)
		window.from_ns = MAX(window.from_ns, recording->end_ns - filter->last_ns);
	window.to_ns = MAX(window.to_ns, window.from_ns);
	return window;
}

uint64_t recording_realtime_ns(const struct recording *recording, uint64_t time_ns)
{
	uint64_t sum_ns = recording->first_chunk.realtime_ns + time_ns;
	return sum_ns - MIN(sum_ns, recording->start_ns);
}

uint64_t window_overlap_ns(struct window window, uint64_t start_ns, uint64_t end_ns)
{
	start_ns = MAX(start_ns, window.from_ns);
	end_ns = MIN(end_ns, window.to_ns);
	return end_ns > start_ns ? end_ns - start_ns : 0;
}

bool globs_match(const char *const *globs, const char *name)
{
	array_each(glob, globs)
		if (strcmp(*glob, name) == 0 || fnmatch(*glob, name, 0) == 0)
			return true;
	return false;
}

static bool names_tid(const char *const *words, const struct thread *thread)
{
	array_each(word, words) {
		char *end;
		unsigned long tid = strtoul(*word, &end, 10);
		if (tid && !*end && (tid == thread->tid || tid == thread->ns_tid))
			return true;
	}
	return false;
}

bool filter_takes_thread(const struct filter *filter, const struct dictionary *dictionary,
			 thread_id id)
{
	const struct thread *thread = &dictionary->threads[id];
	const struct process *process = &dictionary->processes[thread->process];
	if (filter->hosts &&
	    !globs_match(filter->hosts, dictionary_text(dictionary, process->host)))
		return false;
	bool has_pid = !filter->pids;
	array_each(pid, filter->pids)
		has_pid |= *pid == process->pid || *pid == process->ns_pid;
	return has_pid && (!filter->threads || names_tid(filter->threads, thread) ||
			   globs_match(filter->threads, dictionary_text(dictionary, thread->name)));
}
