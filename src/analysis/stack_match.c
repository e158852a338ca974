#include "analysis/stack_match.h"

#include "query/calls.h"
#include "query/filter.h"
#include "base/containers.h"

bool *match_stacks(const struct dictionary *dictionary, const char *const *globs)
{
	size_t stacks = dictionary_size(dictionary, TABLE_STACK);
	bool *matches = xcalloc(stacks, sizeof *matches);
	AUTO_FREE bool *asked = xcalloc(function_count(dictionary), sizeof *asked);
	AUTO_FREE bool *named = xcalloc(function_count(dictionary), sizeof *named);
	for (stack_id id = 1; globs && id < stacks; id++) {
		struct stack stack = dictionary->stacks[id];
		const struct frame *frame = &dictionary->frames[stack.leaf];
		function_id function = frame_function(frame);
		if (!asked[function]) {
			AUTO_FREE char *name = function_name(dictionary, function);
			named[function] =
				globs_match(globs, name) ||
				globs_match(globs, dictionary_text(dictionary, frame->function));
			asked[function] = true;
		}
		matches[id] = named[function] || matches[stack.callers];
	}
	return matches;
}
