#include "query/filter.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/containers.h"

void filter_deinit(struct filter *filter)
{
	arrfree(filter->threads);
	arrfree(filter->hosts);
	arrfree(filter->pids);
	arrfree(filter->objects);
	arrfree(filter->functions);
	arrfree(filter->requests);
	arrfree(filter->intervals);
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
	return !filter->states && !filter->intervals && !filter_needs_samples(filter);
}

bool filter_is_set(const struct filter *filter)
{
	return filter->threads || filter->hosts || filter->pids || filter_has_range(filter) ||
	       filter_names_requests(filter) || !filter_takes_all_states(filter);
}

bool filter_takes_request(const struct filter *filter, uint64_t id, uint64_t length_ns)
{
	bool has_id = !filter->requests;
	array_each(wanted, filter->requests)
		has_id |= *wanted == id;
	return has_id && (!filter->slower_than_ns || length_ns > filter->slower_than_ns);
}

/* The first such time of day that lies in the recording, or else the nearest. */
static struct moment find_day(uint64_t of_day_ns, const struct recording *recording)
{
	int64_t start_ns = recording->first_chunk.realtime_ns;
	int64_t end_ns = recording_realtime_ns(recording, recording->end_ns);
	struct moment best = { .base = MOMENT_REALTIME };
	double least_ns = INFINITY;
	for (int days = -1; days <= 1; days++) {
		struct tm day = { 0 };
		localtime_r(&(time_t){ start_ns / NS_PER_S }, &day);
		int seconds = of_day_ns / NS_PER_S;
		day = (struct tm){ seconds % 60,       seconds / 60 % 60, seconds / 3600,
				   day.tm_mday + days, day.tm_mon,	  day.tm_year,
				   .tm_isdst = -1 };
		time_t found = mktime(&day);
		uint64_t ns = MAX(found, 0) * NS_PER_S + of_day_ns % NS_PER_S;
		double away_ns = MAX(MAX((double)start_ns - ns, (double)ns - end_ns), 0);
		if (away_ns < least_ns) {
			least_ns = away_ns;
			best.ns = ns;
		}
	}
	return best;
}

static uint64_t place_moment(struct moment moment, const struct recording *recording)
{
	if (moment.base == MOMENT_OF_DAY)
		moment = find_day(moment.ns, recording);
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

bool match_function(const struct dictionary *dictionary, const char *const *globs,
		    function_id function)
{
	AUTO_FREE char *name = function_name(dictionary, function);
	if (globs_match(globs, name))
		return true;
	if (!function_is_kernel(function))
		return false;
	name[strlen(name) - strlen(KERNEL_SUFFIX)] = '\0';
	return globs_match(globs, name);
}

bool *match_stacks(const struct dictionary *dictionary, const char *const *globs)
{
	size_t stacks = dictionary_size(dictionary, TABLE_STACK);
	bool *matches = xcalloc(stacks, sizeof *matches);
	AUTO_FREE bool *asked = xcalloc(function_count(dictionary), sizeof *asked);
	AUTO_FREE bool *named = xcalloc(function_count(dictionary), sizeof *named);
	for (stack_id id = 1; globs && id < stacks; id++) {
		struct stack stack = dictionary->stacks[id];
		function_id function = frame_function(&dictionary->frames[stack.leaf]);
		if (!asked[function])
			named[function] = match_function(dictionary, globs, function);
		asked[function] = true;
		matches[id] = named[function] || matches[stack.callers];
	}
	return matches;
}

struct situation sample_situation(const struct sample *sample, const struct filter *filter)
{
	bool is_blocked = sample->state == STATE_BLOCKED;
	uint32_t flags = SAMPLE_ON_LISTENER | SAMPLE_ON_INBOUND | SAMPLE_ON_OUTBOUND |
			 SAMPLE_THREAD_AWAITS_REPLY;
	if (sample->kind == KIND_POLL || sample->kind == KIND_NETWORK)
		flags |= SAMPLE_PROCESS_AWAITS_REPLY;
	return (struct situation){
		.thread = sample->thread,
		.user_stack = sample->user_stack,
		.kernel_stack = sample->kernel_stack,
		.object = is_blocked ? sample->object : 0,
		.operation = is_blocked ? sample->operation : 0,
		.flags = is_blocked ? sample->flags & flags : 0,
		.state = sample->state,
		.kind = is_blocked ? sample->kind : KIND_NONE,
		.long_enough = filter->min_wait_ns && sample->state != STATE_RUNNING &&
			       sample->duration_ns / MAX(sample->merged, 1) >= filter->min_wait_ns,
	};
}

void matcher_init(struct matcher *matcher, const struct filter *filter,
		  const struct dictionary *dictionary)
{
	*matcher =
		(struct matcher){ filter, dictionary, match_stacks(dictionary, filter->functions) };
}

void matcher_deinit(struct matcher *matcher)
{
	free(matcher->stacks);
}

static bool takes_stack(const struct matcher *matcher, const struct situation *situation)
{
	const char *const *globs = matcher->filter->functions;
	if (globs && situation_gap(situation))
		return match_function(matcher->dictionary, globs, situation_gap(situation));
	return !globs || matcher->stacks[situation->user_stack] ||
	       matcher->stacks[situation->kernel_stack];
}

enum match match_situation(const struct matcher *matcher, const struct situation *situation)
{
	return filter_takes_thread(matcher->filter, matcher->dictionary, situation->thread)
		       ? match_activity(matcher, situation)
		       : MATCH_NO;
}

enum match match_activity(const struct matcher *matcher, const struct situation *situation)
{
	const struct filter *filter = matcher->filter;
	if (!mask_takes(filter->states, situation->state))
		return MATCH_NO;
	const char *object = dictionary_text(matcher->dictionary, situation->object);
	if (mask_takes(filter->kinds, situation->kind) &&
	    (!filter->min_wait_ns || situation->long_enough) &&
	    (!filter->objects || (*object && globs_match(filter->objects, object))) &&
	    takes_stack(matcher, situation))
		return MATCH_YES;
	bool could_match = filter->kinds || filter->objects
				   ? situation->state == STATE_BLOCKED
				   : situation->state != STATE_RUNNING || !filter->min_wait_ns;
	return situation_gap(situation) && could_match ? MATCH_UNKNOWN : MATCH_NO;
}
