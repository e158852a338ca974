/* Where a thread's turns say that it was in each state, to be handed out in order. */
#pragma once
#include "query/filter.h"

/* Start with zeros. */
struct tracks {
	struct track {
		struct window *stretches; /* stb_ds array, in order */
		double ns;		  /* of them all */
		uint64_t longest_ns;
		size_t next;	/* the first that is not used up */
		double used_ns; /* of that one */
	} of_states[STATE_COUNT];
	size_t next_turn;
};

void tracks_deinit(struct tracks *tracks);
/* Adds a later stretch of the thread's life. What no turn shows as a wait counts as running. */
void tracks_add(struct tracks *tracks, const struct turn *turns, struct window window);
/* Takes the next `ns`, as an stb_ds array for the caller to free. NULL if that is no time. */
struct window *track_take(struct track *track, double ns);
