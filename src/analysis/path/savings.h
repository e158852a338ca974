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
		enum wait_kind kind; /* of most of its short waits, unless they are sleeps */
	} * habits;		     /* by thread_id: for slices that have no sample */
	/* A point from which a CPU, or all of them together, saves time at a new rate. */
	struct cpu_saving {
		uint64_t time_ns;
		double rate, before_ns;
		uint32_t cpu;
	} * on_cpus; /* stb_ds array, by CPU and then time */
};

/* `cuts` is an stb_ds array. Where several apply to a stack, the largest counts. */
void savings_init(struct savings *savings, const struct timeline *timeline, const struct cut *cuts);
void savings_deinit(struct savings *savings);

/* What goes of a stretch within one slice. Not for a slice with a waker. */
double saved_ns(const struct savings *savings, thread_id thread, const struct lane_slice *slice,
		uint64_t start_ns, uint64_t end_ns);
/* The same for a wait for a CPU, if the thread moves to whichever CPU the cuts set free. */
double saved_by_moving_ns(const struct savings *savings, uint64_t start_ns, uint64_t end_ns);

/* A thread's time in a stretch, and what goes of its running and of waits that have no waker. */
struct effort {
	double running_ns, runnable_ns;
	double saved_running_ns, saved_ns; /* the latter includes the former */
};
struct effort sum_effort(const struct savings *savings, thread_id thread, struct window window);

/* Of a blocked slice: by its sample, or else by most of the thread's short waits. */
enum wait_kind likely_kind(const struct savings *savings, thread_id thread,
			   const struct lane_slice *slice);

/* Whether any stack of the recording has the function. */
bool cut_applies(const struct dictionary *dictionary, const struct cut *cut);
