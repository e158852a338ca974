#include "recording/folding.h"

#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"
#include "recording/schema.h"

static bool has_machinery(const struct dictionary *dictionary)
{
	for (frame_id id = 1; id < dictionary_size(dictionary, TABLE_FRAME); id++)
		if (dictionary->frames[id].flags & ROLE_MACHINERY)
			return true;
	return false;
}

/* Stacks that were read without a stop lack libc's start of a thread, and all must share a root. */
static bool may_start_thread(const struct dictionary *dictionary, const struct frame *frame)
{
	if (strcmp(dictionary_text(dictionary, frame->function), "_start") == 0)
		return true;
	const char *path = dictionary_text(dictionary, dictionary->modules[frame->module].path);
	return fnmatch("*/@(libc.so|libc-2.|libpthread)*", path, FNM_EXTMATCH) == 0;
}

stack_id *fold_stacks(struct dictionary *dictionary)
{
	if (!has_machinery(dictionary))
		return NULL;
	size_t count = dictionary_size(dictionary, TABLE_STACK);
	stack_id *folded = xcalloc(count, sizeof *folded);
	AUTO_FREE bool *has_script = xcalloc(count, sizeof *has_script);
	for (stack_id id = 1; id < count; id++) {
		struct stack stack = dictionary->stacks[id];
		const struct frame *frame = &dictionary->frames[stack.leaf];
		stack_id callers = folded[stack.callers];
		has_script[id] = has_script[stack.callers] || frame_is_script(frame);
		if (frame->flags & ROLE_MACHINERY ||
		    (!callers && may_start_thread(dictionary, frame)))
			folded[id] = callers;
		else
			folded[id] = dictionary_add_call(dictionary, callers, stack.leaf);
	}
	for (stack_id id = 1; id < count; id++)
		folded[id] = has_script[id] ? folded[id] : id;
	size_t grown = dictionary_size(dictionary, TABLE_STACK);
	folded = xrealloc(folded, grown * sizeof *folded);
	for (stack_id id = count; id < grown; id++)
		folded[id] = id;
	return folded;
}

void fold_event(const stack_id *folded, struct event *event)
{
	for (const struct field *field = event_schemas[event->type].fields; field->type; field++) {
		if (field->type != FIELD_REFERENCE || field->limit != TABLE_STACK)
			continue;
		stack_id *stack = (stack_id *)((char *)event + field->offset);
		*stack = folded[*stack];
	}
}
