/*
 * A Java thread at a safepoint does not know what for. The VM's own thread has the operation on its
 * stack, and its samples come first, since the others wait for it.
 */
#pragma once
#include "capture/observations.h"
#include "recording/events.h"

/* Zero it. */
struct safepoints {
	struct seen_operation {
		int32_t pid;
		uint64_t start_ns, end_ns;
		char name[64];
	} recent[256];
	size_t count;
};

/* Call it for each time of each sample, once that has its thread and stacks. */
void safepoints_watch(struct safepoints *safepoints, const struct dictionary *dictionary,
		      const struct sample *sample, const struct drawn_time *time);
/* Gives a wait at a safepoint the operation that took most of it, and the collector's their kind.
 */
void safepoints_explain(const struct safepoints *safepoints, struct dictionary *dictionary,
			const struct drawn_time *time, struct sample *sample);
