/*
 * Folds an interpreter's machinery out of the stacks that have a script's frames. Other stacks,
 * such as those of its start-up, stay whole. Replays apply this, so no reader has to.
 */
#pragma once
#include "recording/events.h"

/* A function of an interpreted language: from the runtime itself, or with its file in a perf map.
 */
static inline bool frame_is_script(const struct frame *frame)
{
	return frame->type == FRAME_INTERPRETED || (frame->type == FRAME_JIT && frame->file);
}

/*
 * Adds the folded stacks to the dictionary. Returns them by the stack_id of those that it had
 * before, for the caller to free; or NULL if there is nothing to fold.
 */
stack_id *fold_stacks(struct dictionary *dictionary);

/* Replaces each stack that the event refers to. */
void fold_event(const stack_id *folded, struct event *event);
