/* How many stacks the machine can afford, given how much of it the watched threads use. */
#pragma once
#include <stdint.h>

struct pace {
	/* Stacks of waits a second, for each of: equal shares, shares by running time, main
	 * threads. */
	uint32_t pool_hz;
	/* Samples of running time and of events are this many times rarer than was asked. */
	uint32_t thinning;
	/* What the timeline's budget is charged, in turns, for unwinding a waker's kernel stack. */
	uint32_t unwinding_turns;
};

/* `busy_cpus` is the watched threads' running time over wall time. */
struct pace pace_for(double busy_cpus, uint32_t cpus);
