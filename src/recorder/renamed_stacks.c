#include "recorder/renamed_stacks.h"

#include "base/containers.h"
#include "recording/schema.h"

void renamed_stacks_deinit(struct renamed_stacks *stacks)
{
	map_each(place, stacks->places)
		arrfree(place->value);
	hmfree(stacks->places);
	hmfree(stacks->timeless);
}

static frame_id frame_at_time(const struct dictionary *dictionary, const struct new_frame *frames,
			      uint64_t time_ns, frame_id old)
{
	frame_id found = old;
	array_each(frame, frames)
		if (frame->since_ns <= time_ns)
			found = frame->frame;
	return dictionary->frames[found].flags & FRAME_UNNAMED ? old : found;
}

stack_id rename_stack(void *context, stack_id stack, uint64_t time_ns)
{
	struct renamed_stacks *stacks = context;
	struct dictionary *dictionary = stacks->dictionary;
	if (hmgeti(stacks->timeless, stack) >= 0)
		return hmget(stacks->timeless, stack);
	AUTO_ARRAY frame_id *old = dictionary_list_frames(dictionary, stack), *new = NULL;
	bool is_timeless = true;
	array_each(id, old) {
		const struct frame *frame = &dictionary->frames[*id];
		struct place place = { frame->module, frame->address };
		const struct new_frame *better = hmget(stacks->places, place);
		if (!better) {
			arrput(new, *id);
		} else if (frame->type == FRAME_JIT) {
			arrput(new, frame_at_time(dictionary, better, time_ns, *id));
			is_timeless = false;
		} else if (!(frame->flags & FRAME_INLINED)) {
			array_each(each, better)
				arrput(new, each->frame);
		}
	}
	if (arrlen(new) > MAX_DEPTH)
		return stack;
	stack_id result = 0;
	array_each(id, new)
		result = dictionary_add_call(dictionary, result, *id);
	if (is_timeless)
		hmput(stacks->timeless, stack, result);
	return result;
}
