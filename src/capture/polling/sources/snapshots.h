/* Takes the state and the stack of each of some threads, once, whether they run or are blocked. */
#pragma once
#include "base/round_flags.h"
#include "capture/polling/sources/perf_samples.h"
#include "capture/polling/sources/stops.h"

struct snapshot {
	struct polled_thread *thread; /* the caller sets this, and leaves the rest as zeros */

	enum thread_state state; /* thread->seen is from just before */
	struct task_stat stat;
	enum no_stack no_stack;
	struct taken_stack stack; /* the caller's to deinit */
};

/* Running threads give their stacks to perf, and failing that to the tracer, if there is one. */
struct snapshot_source {
	struct poller *poller;
	bool has_perf;
	struct perf_event_attr attributes;
	struct tracer *tracer;
};

/* The caller blocks the signals that it handles before this. */
void snapshot_source_init(struct snapshot_source *source, struct poller *poller);
void snapshot_source_deinit(struct snapshot_source *source);

/*
 * `snapshots` is an stb_ds array. A thread that is not blocked is then timed for a little over a
 * tick, and is runnable if it spent more of that waiting for a CPU than on one.
 */
void take_snapshots(struct snapshot_source *source, struct snapshot *snapshots);
