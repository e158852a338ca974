/*
 * Which waits are idle: those for new work. This is the one definition; docs/waits.md has its rules.
 * The answer is of a situation in the whole recording, so no filter changes it.
 */
#pragma once
#include "query/slices.h"

/* What an idle wait is for. */
enum idleness {
	NOT_IDLE,
	IDLE_FOR_CLIENT,  /* a connection, or the next request on one */
	IDLE_FOR_EVENT,	  /* a loop with no call outstanding */
	IDLE_FOR_JOB,	  /* a pool's queue */
	IDLE_FOR_TIMER,	  /* a housekeeper's next round, or a loop's next frame */
	IDLE_FOR_NOTHING, /* a supervisor or helper on which no work depends */
};
