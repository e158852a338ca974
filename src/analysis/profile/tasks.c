#include "analysis/profile/tasks.h"

#include "base/containers.h"

struct task_sums {
	const struct profile *profile;
	struct matcher matcher;
	struct {
		struct situation key;
		double value;
	} * ns;
};

static void add_task(void *context, const struct event *event)
{
	struct task_sums *sums = context;
	const struct parked_task *task = &event->task;
	struct window window = sums->profile->window;
	if (event->type != EVENT_TASK || !task->stack || task->time_ns <= window.from_ns ||
	    task->time_ns > window.to_ns)
		return;
	struct situation situation = { .thread = task->thread,
				       .user_stack = task->stack,
				       .state = STATE_BLOCKED,
				       .kind = task->kind };
	if (match_situation(&sums->matcher, &situation) != MATCH_YES)
		return;
	situation.thread = 0;
	double ns = hmget(sums->ns, situation) + task->weight_ns;
	hmput(sums->ns, situation, ns);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	return COMPARE(b->times.estimated_ns, a->times.estimated_ns) ?: COMPARE(a->call, b->call);
}

struct error *profile_tasks(const struct profile *profile, struct row **rows)
{
	/* Intervals select the time of threads, in which a parked task has no part. */
	if (!profile->recording->has_tasks || profile->filter->intervals)
		return NULL;
	struct task_sums sums = { .profile = profile };
	matcher_init(&sums.matcher, profile->filter, profile->dictionary);
	struct error *error = recording_skim(profile->recording, add_task, &sums);
	map_each(sum, sums.ns) {
		struct row row = share_row(profile, &(struct share){ .situation = sum->key });
		row.times.state_ns[STATE_BLOCKED] = row.times.estimated_ns = sum->value;
		arrput(*rows, row);
	}
	array_sort(*rows, compare_rows);
	hmfree(sums.ns);
	matcher_deinit(&sums.matcher);
	return error;
}
