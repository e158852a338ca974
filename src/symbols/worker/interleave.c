#include "symbols/worker/interleave.h"

#include <string.h>

#include "base/containers.h"
#include "runtimes/runtimes.h"

static void place_by_anchors(const struct frame *frames, const struct runtime_calls *calls,
			     size_t *frames_below)
{
	size_t count = arrlenu(frames), at = 0;
	for (size_t i = 0; i < calls->count; i++) {
		uint64_t anchor = calls->calls[i].anchor;
		/* A handler's frames on a signal stack can lie above the anchor or below it. */
		while (at < count &&
		       !(at + 1 < count && anchor >= frames[at].sp && anchor < frames[at + 1].sp &&
			 frames[at].binary && frames[at].binary->runtime))
			at++;
		frames_below[i] = at;
	}
}

static bool is_evaluator(const struct frame *frame, const char *evaluator)
{
	struct binary *binary = frame->binary;
	if (!binary || !binary->runtime)
		return false;
	uint64_t address = 0, start;
	binary_enter(binary);
	elf_file_address(&binary->file, frame->file_offset, &address);
	const char *name = binary_function(binary, address, &start);
	binary_leave(binary);
	return name && strncmp(name, evaluator, strlen(evaluator)) == 0;
}

/* The innermost evaluator may not have its call yet, so counting is surer from the root. */
static void place_by_counting(const struct frame *frames, bool reach_root,
			      const struct runtime_calls *calls, size_t *frames_below)
{
	AUTO_ARRAY size_t *evaluators = NULL;
	for (size_t i = 0; i < arrlenu(frames); i++)
		if (is_evaluator(&frames[i], runtime_types[calls->runtime]->evaluator))
			arrput(evaluators, i);
	ptrdiff_t count = arrlen(evaluators), next = -!!(calls->calls[0].roles & ROLE_COLLECTOR);
	if (reach_root && !calls->is_cut)
		next = count - (ptrdiff_t)calls->count;
	for (size_t i = 0; i < calls->count; i++, next++)
		frames_below[i] = MAX(next, 0) < count ? evaluators[MAX(next, 0)]
				  : reach_root	       ? 0
						       : arrlenu(frames);
}

void place_calls(const struct frame *frames, bool reach_root, const struct runtime_calls *calls,
		 size_t *frames_below)
{
	if (calls->count && calls->calls[0].anchor)
		place_by_anchors(frames, calls, frames_below);
	else if (calls->count)
		place_by_counting(frames, reach_root, calls, frames_below);
}
