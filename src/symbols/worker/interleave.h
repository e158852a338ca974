/* Where a runtime's calls stand among the native frames. */
#pragma once
#include "symbols/worker/unwind.h"

/*
 * `frames` is an array, leaf first. Sets, for each call, how many native frames lie on its leaf
 * side. A call whose native frame was not reached lies beyond them all.
 */
void place_calls(const struct frame *frames, bool reach_root, const struct runtime_calls *calls,
		 size_t *frames_below);
