/* Recognises waits for the end of a child, whichever system call they were made in. */
#pragma once
#include "analysis/path/timeline.h"

/*
 * Sets is_join. A parent that does little but collect children, as make does, is woken by each of
 * them, yet the last one held it up from its fork on: there follow_ns moves back to the fork.
 */
void mark_joins(struct timeline *timeline);
