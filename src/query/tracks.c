#include "query/tracks.h"

#include "base/containers.h"

void tracks_deinit(struct tracks *tracks)
{
	for (int state = 0; state < STATE_COUNT; state++)
		arrfree(tracks->of_states[state].stretches);
}

/* Moves the start of `rest` up to then, and gives that time to the track. */
static void extend(struct track *track, struct window *rest, uint64_t until_ns)
{
	until_ns = MIN(until_ns, rest->to_ns);
	if (until_ns <= rest->from_ns)
		return;
	arrput(track->stretches, ((struct window){ rest->from_ns, until_ns }));
	track->ns += until_ns - rest->from_ns;
	track->longest_ns = MAX(track->longest_ns, until_ns - rest->from_ns);
	rest->from_ns = until_ns;
}

void tracks_add(struct tracks *tracks, const struct turn *turns, struct window window)
{
	struct track *of_states = tracks->of_states;
	for (; tracks->next_turn < arrlenu(turns); tracks->next_turn++) {
		const struct turn *turn = &turns[tracks->next_turn];
		uint64_t woken_ns = turn->start_ns - turn->runnable_ns;
		extend(&of_states[STATE_RUNNING], &window, woken_ns - turn->blocked_ns);
		extend(&of_states[STATE_BLOCKED], &window, woken_ns);
		extend(&of_states[STATE_RUNNABLE], &window, turn->start_ns);
		if (turn->start_ns > window.to_ns)
			break;
	}
	extend(&of_states[STATE_RUNNING], &window, window.to_ns);
}

struct window *track_take(struct track *track, double ns)
{
	struct window *taken = NULL;
	while (ns > 0 && track->next < arrlenu(track->stretches)) {
		struct window stretch = track->stretches[track->next];
		double whole_ns = stretch.to_ns - stretch.from_ns;
		double until_ns = MIN(track->used_ns + ns, whole_ns);
		struct window part = { stretch.from_ns + (uint64_t)(track->used_ns + 0.5),
				       stretch.from_ns + (uint64_t)(until_ns + 0.5) };
		if (part.to_ns > part.from_ns)
			arrput(taken, part);
		if (until_ns < whole_ns) {
			track->used_ns = until_ns;
			break;
		}
		ns -= whole_ns - track->used_ns;
		track->used_ns = 0;
		track->next++;
	}
	return taken;
}
