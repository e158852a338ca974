/* Whether a wait that no recorded thread ended would end sooner if it began sooner. */
#pragma once
#include "analysis/path/timeline.h"

enum pace {
	PACE_FIXED,    /* it takes as long, whenever it begins */
	PACE_DEADLINE, /* it ends at the same time, whenever it begins */
	PACE_UNKNOWN,  /* one of those, or something between */
};

/* Those of one thread's waits that have one stack. */
struct wait_series {
	enum pace pace;
	bool is_timed; /* a timer ends them, and not a device, a peer or another program */
	uint64_t
		period_ns; /* usually from the end of one to that of the next; 0 for a single one */
};

struct paced_thread {
	uint32_t *series; /* by slice: the index of its series */
	/*
	 * Where something may set its pace with no wait to show for it: in a loop that is late for
	 * its deadlines, or once it has read a pipe that is filled from outside. It may be empty.
	 */
	struct window paced;
	struct wait_series pacer; /* the series that begins it */
};

struct pacing {
	struct wait_series *series;   /* stb_ds array. The first is for waits with no evidence */
	struct paced_thread *threads; /* stb_ds array, by thread_id */
};

void pacing_init(struct pacing *pacing, const struct timeline *timeline);
void pacing_deinit(struct pacing *pacing);
