#include "analysis/groups.h"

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
	if (group->pose.state != STATE_BLOCKED)
		return group->pose.state == STATE_RUNNING ? RANK_RUNNING : RANK_RUNNABLE;
	if (group->pose.is_uninterruptible)
		return RANK_UNINTERRUPTIBLE;
	if (group->pose.kind == KIND_LOCK)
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
	order = order ?: COMPARE(b->sightings, a->sightings);
	order = order ?: COMPARE(a->threads[0], b->threads[0]);
	return order ?: COMPARE(a->pose.stack, b->pose.stack);
}

static int compare_indexes(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

struct group *group_dump(const struct dump *dump)
{
	struct {
		struct pose key;
		struct group value;
	} *poses = NULL;
	map_each(count, dump->counts) {
		struct pose pose = count->key.pose;
		if (hmgeti(poses, pose) < 0)
			hmput(poses, pose, (struct group){ .pose = pose });
		struct group *group = &hmgetp(poses, pose)->value;
		const struct dumped_thread *thread = &dump->threads[count->key.thread];
		arrput(group->threads, count->key.thread);
		group->sightings += count->value;
		group->never_moved += thread->never_moved;
		group->has_main_thread |= thread->tid == dump->pid;
	}
	struct group *groups = NULL;
	map_each(entry, poses) {
		array_sort(entry->value.threads, compare_indexes);
		arrput(groups, entry->value);
	}
	hmfree(poses);
	array_sort(groups, compare_groups);
	return groups;
}

void groups_deinit(struct group **groups)
{
	array_each(group, *groups)
		arrfree(group->threads);
	arrfree(*groups);
}

enum stack_end pose_end(const struct dump *dump, const struct pose *pose)
{
	const struct stack *stack = &dump->dictionary.stacks[pose->stack];
	while (stack->callers)
		stack = &dump->dictionary.stacks[stack->callers];
	const struct frame *root = &dump->dictionary.frames[stack->leaf];
	return root->type == FRAME_MARKER ? root->end : STACK_WHOLE;
}

bool dump_is_complete(const struct dump *dump)
{
	map_each(count, dump->counts) {
		enum stack_end end = pose_end(dump, &count->key.pose);
		if (count->key.pose.unstopped || end == STACK_NO_ACCESS || end == STACK_MOVED_ON)
			return false;
	}
	return dump->end == DUMP_FINISHED;
}
