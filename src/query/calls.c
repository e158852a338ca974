#include "query/calls.h"

#include "base/containers.h"

function_id frame_function(const struct frame *frame)
{
	return GAP_COUNT + 2 * frame->function + (frame->type == FRAME_KERNEL);
}

size_t function_count(const struct dictionary *dictionary)
{
	return GAP_COUNT + 2 * dictionary_size(dictionary, TABLE_STRING);
}

bool function_is_kernel(function_id function)
{
	return function >= GAP_COUNT && (function - GAP_COUNT) % 2;
}

char *function_name(const struct dictionary *dictionary, function_id function)
{
	static const char *const gaps[GAP_COUNT] = { "", "[unsampled]", "[lost]" };
	if (function < GAP_COUNT)
		return xstrdup(gaps[function]);
	const char *name = dictionary_text(dictionary, (function - GAP_COUNT) / 2);
	return xasprintf("%s%s", *name ? name : "[unknown]",
			 function_is_kernel(function) ? KERNEL_SUFFIX : "");
}

call_id call_tree_add(struct call_tree *tree, call_id caller, function_id function)
{
	struct call call = { caller, function };
	ptrdiff_t id = hmgeti(tree->calls, call);
	if (id >= 0)
		return id;
	hmputs(tree->calls, (struct call_entry){ call });
	return hmlen(tree->calls) - 1;
}

void call_tree_init(struct call_tree *tree, const struct dictionary *dictionary,
		    const stack_id *folded)
{
	size_t stacks = dictionary_size(dictionary, TABLE_STACK);
	*tree = (struct call_tree){ .of_stacks = xcalloc(stacks, sizeof *tree->of_stacks) };
	call_tree_add(tree, 0, 0);
	for (stack_id id = 1; id < stacks; id++) {
		struct stack stack = dictionary->stacks[id];
		if (folded && folded[id] != id)
			continue;
		tree->of_stacks[id] =
			call_tree_add(tree, tree->of_stacks[stack.callers],
				      frame_function(&dictionary->frames[stack.leaf]));
	}
}

void call_tree_deinit(struct call_tree *tree)
{
	hmfree(tree->calls);
	hmfree(tree->joined);
	free(tree->of_stacks);
}

call_id call_tree_join(struct call_tree *tree, const struct dictionary *dictionary, stack_id user,
		       stack_id kernel)
{
	struct joint joint = { tree->of_stacks[user], kernel };
	call_id call = kernel ? hmget(tree->joined, joint) : joint.user;
	if (call || !kernel)
		return call;
	call = joint.user;
	AUTO_ARRAY frame_id *frames = dictionary_list_frames(dictionary, kernel);
	array_each(frame, frames)
		call = call_tree_add(tree, call, frame_function(&dictionary->frames[*frame]));
	hmput(tree->joined, joint, call);
	return call;
}

size_t call_tree_size(const struct call_tree *tree)
{
	return hmlenu(tree->calls);
}

function_id *call_tree_list(const struct call_tree *tree, call_id id)
{
	size_t depth = 0;
	for (call_id at = id; at; at = call_tree_get(tree, at).caller)
		depth++;
	function_id *functions = NULL;
	arrsetlen(functions, depth);
	for (; depth; id = call_tree_get(tree, id).caller)
		functions[--depth] = call_tree_get(tree, id).function;
	return functions;
}
