/*
 * A timeline as the events of a kernel trace, in which each CPU runs one thread at a time. The
 * filter chooses the threads and the window; within those, every switch is there.
 */
#pragma once
#include "analysis/path/timeline.h"
#include "analysis/profile/profile.h"

/* For the CPU's holder when that is no selected thread. Its tid is 0. */
#define NOBODY_NAME "[idle or not recorded]"

enum move_type {
	MOVE_APPEAR, /* a thread is first seen, in `state` */
	MOVE_SWITCH, /* `other` leaves the CPU in `state`, and `thread` gets it. Either may be 0 */
	MOVE_FORK,   /* `other` starts `thread` */
	MOVE_WAKE,   /* `other` is 0 unless it is a selected thread */
	MOVE_MARK,   /* a thread is in `state` from here on, with no traced switch to say so */
};

#define STATE_DEAD (STATE_UNKNOWN + 1)

struct move {
	uint64_t time_ns;
	thread_id thread, other;
	uint16_t cpu, target_cpu;
	uint8_t type;  /* enum move_type */
	uint8_t state; /* enum thread_state, STATE_UNKNOWN or STATE_DEAD */
	uint8_t waker_type;
};

/* Readers know a thread by its tid alone, so one that is used again has a multiple of this added.
 */
#define REUSED_ID_STEP 10000000

struct task {
	char *name; /* printable; NULL unless the thread is selected */
	uint32_t tid, pid;
};

struct schedule {
	const struct profile *profile;
	struct timeline timeline;
	struct task *tasks; /* by thread_id; 0 is nobody */
	struct move *moves; /* stb_ds array, by CPU and then by time */
	/*
	 * The first number past the machine's CPUs. It has the moves whose CPU is not known, and
	 * those after it have such turns.
	 */
	uint16_t no_cpu;
};

/* Deinit even after a failure. */
MUST_CHECK struct error *schedule_init(struct schedule *schedule, const struct profile *profile);
void schedule_deinit(struct schedule *schedule);

/* The prev_state of a sched_switch, in Linux 4.4's values, which readers assume. */
uint32_t kernel_task_state(uint8_t state);

/* The part of a slice within the timeline's window. False if there is none. */
bool cut_slice(const struct timeline *timeline, const struct lane *lane,
	       const struct lane_slice *slice, struct window *result);
/* False for a turn that was under way when the thread was first seen. */
bool slice_has_cpu(const struct lane *lane, const struct lane_slice *slice);
