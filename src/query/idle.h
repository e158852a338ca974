/*
 * Which waits are idle: those for new work, on which nothing depends. This is the one definition,
 * and docs/waits.md has its rules. It judges a situation by the whole recording, so no filter
 * changes the answer.
 */
#pragma once
#include "query/slices.h"

/* Whose socket a wait was on. Each is a bit, so that a row can have several. */
enum direction {
	DIRECTION_INBOUND = 1, /* a listener, or a connection that was accepted */
	DIRECTION_OUTBOUND = 2,
};

/* What the waits of a situation are to their thread. All zeros for any other time. */
struct wait_role {
	bool is_idle;
	/* Idle, or it would be if nothing depended on it, like the sleep between a game's frames.
	 */
	bool ends_stretch;
	bool is_one_of_many; /* its object only happened to end a loop's wait */
	uint8_t direction;   /* enum direction, or 0 */
};

/* An stb_ds array of these, by situation, takes every slice of the recording. */
struct situation_tally {
	double ns, waits;
	thread_id waker; /* that ended most of the time, if any one did */
	double lead_ns;	 /* at least so much of it */
};

void tally_slice(struct situation_tally **tallies, const struct slice *slice);

/* An array by situation, for the caller to free. */
struct wait_role *find_wait_roles(const struct recording *recording,
				  const struct situation_entry *situations,
				  const struct situation_tally *tallies);
