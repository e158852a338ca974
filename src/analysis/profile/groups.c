#include "analysis/profile/groups.h"

#include "base/containers.h"

enum rank {
	RANK_RUNNING,
	RANK_RUNNABLE,
	RANK_UNINTERRUPTIBLE,
	RANK_LOCK,
	RANK_MAIN_THREAD,
	RANK_WAITING,
};

static enum rank rank_of(const struct group *group)
{
	if (group->activity.state != STATE_BLOCKED)
		return group->activity.state == STATE_RUNNING ? RANK_RUNNING : RANK_RUNNABLE;
	if (group->activity.is_uninterruptible)
		return RANK_UNINTERRUPTIBLE;
	if (group->activity.kind == KIND_LOCK)
		return RANK_LOCK;
	return group->has_main_thread ? RANK_MAIN_THREAD : RANK_WAITING;
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	int order = COMPARE(rank_of(a), rank_of(b));
	if (!order && rank_of(a) == RANK_WAITING)
		order = COMPARE(a->never_moved == arrlenu(a->threads),
				b->never_moved == arrlenu(b->threads))
				?: COMPARE(arrlen(a->threads), arrlen(b->threads));
	order = order ?: COMPARE(b->samples, a->samples);
	order = order ?: COMPARE(a->threads[0], b->threads[0]);
	return order ?: COMPARE(a->activity.stack, b->activity.stack);
}

static int compare_awaited(const struct awaited *a, const struct awaited *b)
{
	return COMPARE(a->object, b->object) ?: COMPARE(a->operation, b->operation) ?: COMPARE(a->holder_tid, b->holder_tid);
}

/* By thread, and then the most frequent first. */
static int compare_counts(const void *left, const void *right)
{
	const struct activity_count *a = left, *b = right;
	return COMPARE(a->key.thread, b->key.thread) ?: COMPARE(b->value, a->value) ?: compare_awaited(&a->key.awaited, &b->key.awaited);
}

static int compare_objects(const void *left, const void *right)
{
	const struct group_object *a = left, *b = right;
	return COMPARE(b->threads, a->threads) ?: compare_awaited(&a->key, &b->key);
}

static struct group_object *list_objects(const struct activity_count *counts)
{
	struct group_object *by_key = NULL, *objects = NULL;
	array_each(count, counts) {
		struct awaited key = count->key.awaited;
		if (!key.object && !key.holder_tid)
			continue;
		const struct group_object *known = hmgetp_null(by_key, key);
		struct group_object object = { key, known ? known->threads + 1 : 1 };
		hmputs(by_key, object);
	}
	map_each(object, by_key)
		arrput(objects, *object);
	hmfree(by_key);
	array_sort(objects, compare_objects);
	return objects;
}

/* `counts` is an array of all those with this activity. */
static struct group make_group(const struct dump *dump, struct activity activity,
			       struct activity_count *counts)
{
	array_sort(counts, compare_counts);
	struct group group = { .activity = activity, .objects = list_objects(counts) };
	array_each(count, counts) {
		group.samples += count->value;
		if (group.threads && arrlast(group.threads) == count->key.thread)
			continue;
		const struct dumped_thread *thread = &dump->threads[count->key.thread];
		arrput(group.threads, count->key.thread);
		arrput(group.awaited, count->key.awaited);
		group.never_moved += thread->never_moved;
		group.has_main_thread |= thread->tid == dump->pid;
	}
	return group;
}

struct group *group_dump(const struct dump *dump)
{
	struct {
		struct activity key;
		struct activity_count *value;
	} *activities = NULL;
	map_each(count, dump->counts) {
		struct activity_count *alike = hmget(activities, count->key.activity);
		arrput(alike, *count);
		hmput(activities, count->key.activity, alike);
	}
	struct group *groups = NULL;
	map_each(entry, activities) {
		arrput(groups, make_group(dump, entry->key, entry->value));
		arrfree(entry->value);
	}
	hmfree(activities);
	array_sort(groups, compare_groups);
	return groups;
}

void groups_deinit(struct group **groups)
{
	array_each(group, *groups) {
		arrfree(group->threads);
		arrfree(group->awaited);
		arrfree(group->objects);
	}
	arrfree(*groups);
}

enum stack_end activity_end(const struct dump *dump, const struct activity *activity)
{
	const struct stack *stack = &dump->dictionary.stacks[activity->stack];
	while (stack->callers)
		stack = &dump->dictionary.stacks[stack->callers];
	const struct frame *root = &dump->dictionary.frames[stack->leaf];
	return root->type == FRAME_MARKER ? root->end : STACK_WHOLE;
}

bool dump_is_complete(const struct dump *dump)
{
	map_each(count, dump->counts) {
		enum stack_end end = activity_end(dump, &count->key.activity);
		if (count->key.activity.no_stack || end == STACK_NO_ACCESS ||
		    end == STACK_MOVED_ON || end == STACK_IN_KERNEL)
			return false;
	}
	return dump->end == DUMP_FINISHED;
}
