/* The time that faster functions would take out of each slice, before any thread waits longer. */
#pragma once
#include "analysis/path/timeline.h"

struct cut {
	const char *function; /* a glob, for any frame */
	double share;	      /* of its time that goes, from 0 to 1 */
};

struct savings {
	const struct timeline *timeline;
	double *of_stacks; /* the share that goes, by stack_id */
	struct habits {
		double share[STATE_COUNT];
		bool waits_for_locks;
	} * habits; /* by thread_id: for slices that have no sample */
	struct cpu_saving {
		uint64_t start_ns, end_ns;
		double ns, before_ns; /* saved in this slice, and in those before it on its CPU */
		uint32_t cpu;
	} * on_cpus; /* stb_ds array, by CPU and then time */
};

/* `cuts` is an stb_ds array. Where several apply to a stack, the largest counts. */
void savings_init(struct savings *savings, const struct timeline *timeline, const struct cut *cuts);
void savings_deinit(struct savings *savings);

/* What goes of a stretch within one slice. Not for a slice with a waker. */
double saved_ns(const struct savings *savings, thread_id thread, const struct lane_slice *slice,
		uint64_t start_ns, uint64_t end_ns);

/* By its sample, or else by most of the thread's short waits. */
bool is_lock_wait(const struct savings *savings, thread_id thread, const struct lane_slice *slice);

/* Whether any stack of the recording has the function. */
bool cut_applies(const struct dictionary *dictionary, const struct cut *cut);
