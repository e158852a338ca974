#include "analysis/profile/ranking.h"

#include <ctype.h>
#include <string.h>

#include "analysis/profile/tasks.h"
#include "base/containers.h"

#define MOST_TELLING 4
#define STANDSTILL 1e-3 /* of the time, for the busiest group */

/* The main thread of the one target; with several targets, or only a launcher, none is special. */
static const struct thread_profile *find_main_thread(const struct profile *profile)
{
	const struct thread_profile *found = NULL;
	array_each(thread, profile->threads) {
		const struct process *process = thread_process(profile, thread->id);
		if (!(process->flags & PROCESS_TARGET) ||
		    profile->dictionary->threads[thread->id].tid != process->pid)
			continue;
		if (found)
			return NULL;
		found = thread;
	}
	/* In Go, it runs whichever goroutine is next, like any other thread. */
	AUTO_FREE bool *is_go = find_go_processes(profile);
	if (found && is_go[profile->dictionary->threads[found->id].process])
		return NULL;
	bool has_company = arrlen(profile->threads) > 1;
	return found && has_company && ends_early(profile->window, found->last_ns) ? NULL : found;
}

static char *without_numbers(const char *name)
{
	char *pattern = xstrdup(name), *out = pattern;
	for (const char *at = name; *at; at++) {
		if (!isdigit((unsigned char)*at))
			*out++ = *at;
		else if (!isdigit((unsigned char)at[1]))
			*out++ = '*';
	}
	*out = '\0';
	return pattern;
}

static void add_thread(struct thread_group *group, const struct thread_profile *thread)
{
	arrput(group->threads, *thread);
	times_add(&group->times, &thread->times);
	group->busy_ns += thread->busy_ns;
	group->idle_ns += thread->idle_ns;
}

/* A server's housekeepers often have the same name as its workers. */
static void add_group(struct thread_group **groups, struct thread_group namesakes)
{
	struct thread_group busy = { .name = namesakes.name, .is_main = namesakes.is_main };
	struct thread_group idle = { .is_main = namesakes.is_main, .is_idle = true };
	array_each(thread, namesakes.threads)
		add_thread(thread->is_idle ? &idle : &busy, thread);
	arrfree(namesakes.threads);
	if (busy.threads)
		arrput(*groups, busy);
	if (idle.threads) {
		idle.name = busy.threads ? xstrdup(busy.name) : busy.name;
		arrput(*groups, idle);
	}
}

static struct thread_group *group_threads(const struct profile *profile)
{
	const struct thread_profile *main_thread = find_main_thread(profile);
	struct pattern_group {
		char *key;
		struct thread_group value;
	} *patterns = NULL;
	sh_new_arena(patterns);
	array_each(thread, profile->threads) {
		const char *name = thread_name(profile, thread->id);
		bool is_main = thread == main_thread;
		/* No pattern has a digit in it, so the main thread is alone under this one. */
		AUTO_FREE char *pattern = is_main ? xstrdup("0") : without_numbers(name);
		struct thread_group group = shget(patterns, pattern);
		if (!group.name || strcmp(group.name, name) != 0) {
			AUTO_FREE char *before = group.name;
			group.name = xstrdup(before ? pattern : name);
		}
		group.is_main = is_main;
		arrput(group.threads, *thread);
		shput(patterns, pattern, group);
	}
	struct thread_group *groups = NULL;
	map_each(pattern, patterns)
		add_group(&groups, pattern->value);
	shfree(patterns);
	return groups;
}

/* The stages of a pipeline are all busy throughout, but the others wait for the one that runs. */
static double weight_ns(const struct thread_group *group)
{
	return group->busy_ns + MIN(group->busy_ns, times_total_ns(&group->times) -
							    group->times.state_ns[STATE_BLOCKED]);
}

static int compare_groups(const void *left, const void *right)
{
	const struct thread_group *a = left, *b = right;
	int order = COMPARE(weight_ns(b), weight_ns(a));
	return order ? order : COMPARE(a->threads[0].id, b->threads[0].id);
}

/* Moves a group up to the end of the telling ones. */
static void promote(struct ranking *ranking, struct thread_group *group)
{
	struct thread_group moved = *group, *place = &ranking->groups[ranking->telling++];
	memmove(place + 1, place, (group - place) * sizeof *group);
	*place = moved;
}

/* Not if it is blocked throughout, nor if it mostly rests or leaves the work to its children. */
static bool leads(const struct thread_group *group, double busiest_ns)
{
	double wall_ns = times_total_ns(&group->times);
	return group->is_main && group->times.state_ns[STATE_BLOCKED] < 0.95 * wall_ns &&
	       group->busy_ns >= 0.5 * MIN(wall_ns, busiest_ns);
}

/* Without the waits that another thread's rows may tell of. */
static double own_work_ns(const struct thread_group *group)
{
	double ns = 0;
	array_each(thread, group->threads)
		for (size_t i = 0; i < thread->share_count; i++) {
			const struct situation *situation = &thread->shares[i].situation;
			if (situation->state != STATE_BLOCKED || situation->kind == KIND_DISK ||
			    situation->kind == KIND_LOCK)
				ns += thread->shares[i].ns;
		}
	return MIN(ns, group->busy_ns);
}

void ranking_init(struct ranking *ranking, const struct profile *profile)
{
	*ranking = (struct ranking){ .groups = group_threads(profile) };
	if (!ranking->groups)
		return;
	array_sort(ranking->groups, compare_groups);
	double busiest_ns = ranking->groups[0].busy_ns;
	array_each(group, ranking->groups)
		if (leads(group, busiest_ns))
			promote(ranking, group);

	/* Beside a main thread that works, another must do about as much to be worth the room. */
	double enough_ns = (ranking->telling ? 0.5 : 0.1) * busiest_ns;
	/* The rows of a command's main thread say who it waited for, and what that one did. */
	bool is_told = ranking->telling && profile->recording->closing.exited;
	double most_running_ns =
		MAX(0.5 * profile->times.state_ns[STATE_RUNNING], 0.1 * busiest_ns);
	for (size_t i = ranking->telling; i < arrlenu(ranking->groups); i++) {
		struct thread_group *group = &ranking->groups[i];
		if (ranking->telling < MOST_TELLING && !group->is_idle &&
		    ((is_told ? own_work_ns(group) : group->busy_ns) >= enough_ns ||
		     group->times.state_ns[STATE_RUNNING] >= most_running_ns))
			promote(ranking, group);
	}
	/* Where nothing happens at all, the idle threads are the answer. */
	if (!ranking->telling || busiest_ns < STANDSTILL * profile_duration_ns(profile))
		ranking->telling = MIN(arrlenu(ranking->groups), MOST_TELLING);
}

void ranking_deinit(struct ranking *ranking)
{
	array_each(group, ranking->groups) {
		free(group->name);
		arrfree(group->threads);
	}
	arrfree(ranking->groups);
}

static int rank_as_subject(const struct profile *profile, thread_id id, double most_ns)
{
	const struct process *process = thread_process(profile, id);
	const struct thread_account *account = &profile->query.threads[id];
	if (profile->dictionary->threads[id].tid != process->pid)
		return 1;
	bool is_target =
		process->flags & PROCESS_TARGET && !ends_early(profile->window, account->last_ns);
	if (is_target && profile->recording->closing.exited)
		return 4;
	double life_ns = account->last_ns - account->first_ns;
	return account->unidle_ns < 0.5 * MIN(life_ns, most_ns) ? 1 : 2 + is_target;
}

thread_id choose_subject(const struct profile *profile, const struct filter *filter)
{
	const struct thread_account *accounts = profile->query.threads;
	AUTO_ARRAY thread_id *taken = NULL;
	double most_ns = 0;
	for (thread_id id = 1; id < dictionary_size(profile->dictionary, TABLE_THREAD); id++) {
		if (accounts[id].last_ns <= accounts[id].first_ns ||
		    !filter_takes_thread(filter, profile->dictionary, id))
			continue;
		arrput(taken, id);
		most_ns = MAX(most_ns, accounts[id].unidle_ns);
	}
	thread_id best = 0;
	array_each(id, taken) {
		int order = !best ? 1
				  : rank_as_subject(profile, *id, most_ns) -
					    rank_as_subject(profile, best, most_ns);
		if ((order
			     ?: COMPARE(accounts[*id].unidle_ns + accounts[*id].running_ns,
					accounts[best].unidle_ns + accounts[best].running_ns)) > 0)
			best = *id;
	}
	return best;
}

void set_idle_apart(const struct profile *profile, struct row *busy, struct row *idle)
{
	array_each(share, profile->shares) {
		struct row *row = is_set_apart(profile, share) ? idle : busy;
		arrput(row->shares, share);
	}
}
