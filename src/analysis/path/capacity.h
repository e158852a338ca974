/* What the sums of work say about an elapsed time, in whatever order the work is done. */
#pragma once
#include "analysis/path/ties.h"

/* Each is 0 where it does not apply. Only work that the subject depends on counts. */
struct capacity {
	double cpus_ns;	      /* what is left to run, spread over the CPUs that were used */
	bool is_crowded;      /* so that there were no more to use */
	double lock_ns;	      /* what is left of the time that the busiest lock was waited for */
	double pools_gain_ns; /* the most that is gained if pools share out their jobs anew */
};

struct capacity find_capacity(const struct path *path, const struct savings *savings,
			      const struct tie *ties);
