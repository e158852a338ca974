#include "analysis/profile/ranking.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"

#define MOST_TELLING 4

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
	for (size_t i = 0; i < thread->share_count; i++)
		if (thread->shares[i].situation.kind == KIND_CHILD)
			group->child_ns += thread->shares[i].ns;
}

/* A server's housekeepers often have the same name as its workers. */
static void add_group(struct thread_group **groups, const struct profile *profile,
		      struct thread_group namesakes)
{
	double busiest_ns = 0;
	array_each(thread, namesakes.threads)
		busiest_ns = MAX(busiest_ns, thread->busy_ns);
	struct thread_group busy = { .name = namesakes.name, .is_main = namesakes.is_main };
	struct thread_group idle = { .is_idle_part = true };
	array_each(thread, namesakes.threads) {
		bool is_idle = is_idle_beside(thread->busy_ns, times_total_ns(&thread->times),
					      busiest_ns, profile_duration_ns(profile));
		add_thread(is_idle ? &idle : &busy, thread);
	}
	arrfree(namesakes.threads);
	arrput(*groups, busy);
	if (idle.threads) {
		idle.name = xstrdup(busy.name);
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
		add_group(&groups, profile, pattern->value);
	shfree(patterns);
	return groups;
}

static int compare_groups(const void *left, const void *right)
{
	const struct thread_group *a = left, *b = right;
	int order = COMPARE(b->busy_ns, a->busy_ns);
	return order ? order : COMPARE(a->threads[0].id, b->threads[0].id);
}

/* Moves a group up to the end of the telling ones. */
static void promote(struct ranking *ranking, struct thread_group *group)
{
	struct thread_group moved = *group, *place = &ranking->groups[ranking->telling++];
	memmove(place + 1, place, (group - place) * sizeof *group);
	*place = moved;
}

static bool only_supervises(const struct thread_group *group, const struct thread_group *busiest,
			    double duration_ns)
{
	double wall_ns = times_total_ns(&group->times);
	return group->child_ns > MAX(0.5 * wall_ns, 0.8 * group->times.state_ns[STATE_BLOCKED]) ||
	       is_idle_beside(group->busy_ns, wall_ns, busiest->busy_ns, duration_ns);
}

/* A command that waits for much of the time, and then ends, is a step of a script and not idle. */
static bool is_slow_step(const struct profile *profile, const struct thread_group *group)
{
	thread_id first = group->threads[0].id;
	double wall_ns = times_total_ns(&group->times), duration_ns = profile_duration_ns(profile);
	return profile->dictionary->threads[first].tid == thread_process(profile, first)->pid &&
	       thread_process(profile, first)->start_ns >= profile->window.from_ns &&
	       wall_ns - group->child_ns > MAX(0.15 * duration_ns, 0.5 * wall_ns);
}

void ranking_init(struct ranking *ranking, const struct profile *profile)
{
	*ranking = (struct ranking){ .groups = group_threads(profile) };
	if (!ranking->groups)
		return;
	array_sort(ranking->groups, compare_groups);
	struct thread_group busiest = ranking->groups[0];
	double duration_ns = profile_duration_ns(profile);
	array_each(group, ranking->groups)
		if (group->is_main && !only_supervises(group, &busiest, duration_ns))
			promote(ranking, group);

	/* Beside a main thread that works, another must do about as much to be worth the room. */
	bool main_works = ranking->telling;
	double enough_ns = MAX((main_works ? 0.5 : 0.1) * busiest.busy_ns, 0.02 * duration_ns);
	for (size_t i = ranking->telling; i < arrlenu(ranking->groups); i++) {
		struct thread_group *group = &ranking->groups[i];
		if (ranking->telling < MOST_TELLING && !group->is_main && !group->is_idle_part &&
		    (group->busy_ns >= enough_ns || (!main_works && is_slow_step(profile, group))))
			promote(ranking, group);
	}
	/* Where nothing happens at all, the idle threads are the answer. */
	if (!ranking->telling || busiest.busy_ns < 1e-4 * duration_ns)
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

void set_idle_apart(const struct profile *profile, struct row *telling, struct row *idle)
{
	AUTO(ranking_deinit) struct ranking ranking;
	ranking_init(&ranking, profile);
	for (size_t i = 0; i < arrlenu(ranking.groups); i++) {
		bool may_idle = i >= ranking.telling && filter_takes_all_states(profile->filter);
		array_each(thread, ranking.groups[i].threads) {
			for (size_t j = 0; j < thread->share_count; j++) {
				const struct share *share = &thread->shares[j];
				struct row *row = may_idle && !situation_is_busy(&share->situation)
							  ? idle
							  : telling;
				arrput(row->shares, share);
			}
		}
	}
}
