/* How much of a profile's time has a whole stack, and how much a runtime takes for itself. */
#pragma once
#include "analysis/profile/profile.h"

struct coverage {
	double end_ns[STACK_END_COUNT];
	double gap_ns[GAP_COUNT];
	double truncated_ns;
	double running_ns, truncated_running_ns;
	double importing_ns, collecting_ns; /* of running_ns; a collection in an import is both */
	double kernel_only_ns;	    /* in exec, exit or a kernel thread: no user stack exists */
	double expected_ns;	    /* all but kernel_only_ns */
	enum stack_end main_reason; /* for truncation, or STACK_WHOLE */
};

struct coverage profile_coverage(const struct profile *profile);
