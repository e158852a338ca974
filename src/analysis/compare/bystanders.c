#include "analysis/compare/bystanders.h"

#include "analysis/path/path.h"
#include "analysis/profile/ranking.h"

#define NEARLY_ALL 0.9
#define A_LITTLE 0.1

/* Its longest wait, if that is all there is to it; else a row of zeros. */
static struct row only_wait(const struct profile *profile, const struct thread_profile *thread)
{
	double enough_ns = NEARLY_ALL * profile_duration_ns(profile);
	if (thread->times.state_ns[STATE_BLOCKED] < enough_ns)
		return (struct row){ 0 };
	AUTO_ROWS struct row *rows = sum_rows(profile, thread, 1, BY_KIND | BY_SITE | WITH_SHARES);
	if (!rows || rows->times.state_ns[STATE_BLOCKED] < enough_ns)
		return (struct row){ 0 };
	struct row row = *rows;
	rows->shares = NULL;
	return row;
}

/* By thread_id: how long the run waited for it to wait. NULL if the timeline cannot tell. */
static struct error *time_holdups(const struct profile *profile, double **result)
{
	if (!recording_has(profile->recording, HAS_TIMELINE))
		return NULL;
	AUTO(timeline_deinit) struct timeline timeline;
	TRY(timeline_init(&timeline, profile->recording, profile->window));
	thread_id subject = choose_subject(profile, &(struct filter){ 0 });
	if (!subject)
		return NULL;
	AUTO(path_deinit) struct path path;
	path_init(&path, &timeline, subject);
	if (!path_is_traced(&path))
		return NULL;
	*result = xcalloc(timeline.lane_count, sizeof **result);
	array_each(step, path.steps)
		if (timeline.lanes[step->thread].slices[step->slice].state == STATE_BLOCKED)
			(*result)[step->thread] += step->end_ns - step->start_ns;
	return NULL;
}

/* Without a critical path: a main thread's wait counts, unless it is for its own children. */
static bool may_hold_up(const struct profile *profile, const struct row *wait)
{
	const struct process *process = thread_process(profile, wait->situation.thread);
	bool is_main = profile->dictionary->threads[wait->situation.thread].tid == process->pid;
	return is_main && wait->situation.kind != KIND_CHILD &&
	       (process->flags & PROCESS_TARGET || process->start_ns >= profile->window.from_ns);
}

struct error *find_bystanders(const struct profile *profile, bool **result)
{
	*result = xcalloc(arrlenu(profile->shares), sizeof **result);
	AUTO_ROWS struct row *waits = NULL;
	array_each(thread, profile->threads) {
		struct row wait = only_wait(profile, thread);
		if (wait.shares)
			arrput(waits, wait);
	}
	AUTO_FREE double *holdups_ns = NULL;
	if (waits)
		TRY(time_holdups(profile, &holdups_ns));
	array_each(wait, waits) {
		bool holds_up = holdups_ns ? holdups_ns[wait->situation.thread] >
						     A_LITTLE * profile_duration_ns(profile)
					   : may_hold_up(profile, wait);
		array_each(share, wait->shares)
			(*result)[*share - profile->shares] = !holds_up;
	}
	return NULL;
}
