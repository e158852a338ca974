/* The one interface to the ways of watching threads. engines.c lists them. */
#pragma once
#include <stddef.h>
#include <sys/types.h>

#include "base/capability.h"
#include "base/error.h"
#include "base/stack_copy.h"
#include "base/stack_end.h"
#include "capture/counters/plan.h"
#include "capture/observations.h"
#include "runtimes/notes.h"

enum target_type {
	TARGET_COMMAND, /* pids[0], from its next exec */
	TARGET_PROCESSES,
	TARGET_CGROUP,
	TARGET_ALL,
};

enum timeline {
	TIMELINE_AUTO, /* within a budget */
	TIMELINE_FULL,
	TIMELINE_OFF,
	TIMELINE_COUNT,
};

/* Makes the proc engine take every thread's stack so many times, in place of sampling. */
struct rounds {
	uint32_t left; /* the engine counts it down */
	uint64_t interval_ns;
};

struct capture_options {
	struct rounds *rounds; /* or NULL */
	enum timeline timeline;
	enum target_type target;
	const pid_t *pids;
	size_t pid_count;
	const char *cgroup_folder;
	pid_t own_child; /* one of dwell's own, and no part of any target; or 0 */
	bool may_stop_threads;
	unsigned workers;
	bool descendants;
	bool arguments;
	uint32_t frequency_hz;
	uint32_t stack_limit_bytes;
	uint32_t buffer_bytes; /* 0 leaves it to the engine */
	bool wants_requests;
	uint64_t slow_request_ns;      /* if not 0, no request that takes so long is thinned */
	struct counter_plan *counters; /* never NULL in a recording */
};

/* One stack, which may stand for a blocked interval and the runnable one after it. */
struct capture_sample {
	uint64_t thread_key;
	struct drawn_time times[2];
	size_t time_count;
	struct stack_copy stack;
	enum stack_end end; /* overrules the unwinder, unless it is STACK_WHOLE */
	struct wait_facts facts;
	struct observed_waker cpu_holder; /* for a runnable interval */
	bool is_unsampled;    /* it has no stack, and keeps its time from those that do */
	uint32_t round_flags; /* see base/round_flags.h */
};

/* See struct hit. */
struct capture_hit {
	uint64_t thread_key;
	uint64_t time_ns, weight;
	struct stack_copy stack;
	enum stack_end end;
};

/* It comes before the sample of its wait, or the end of that. */
struct capture_waker {
	uint64_t woken_key, wait;
	struct observed_waker waker;
	/* A watched thread's user stack; a kernel stack tells which sort of interrupt it was. */
	struct stack_copy stack;
	enum stack_end end;
};

/* Calls come in the order of the events. What they are given lasts for the call. */
struct capture_sink {
	void *context;
	/* A thread's first report comes before anything else about it. */
	void (*thread)(void *context, const struct thread_report *report);
	/* So many threads were missed, or have exited with no last report. */
	void (*threads_lost)(void *context, uint64_t count);
	void (*sample)(void *context, const struct capture_sample *sample);
	/*
	 * A wait that was sampled while open has grown, or is over; or this is the runnable time
	 * that followed it, which has the same stack.
	 */
	void (*wait_changed)(void *context, uint64_t thread_key, const struct drawn_time *time);
	void (*waker)(void *context, const struct capture_waker *waker);
	/*
	 * For an engine that cannot walk a runtime's stack itself: notes of the thread as it is
	 * now, or NULL if it has no runtime. `wait` is NULL if it may be running. They last until
	 * the sink's next call.
	 */
	const struct runtime_notes *(*walk_runtime)(void *context, uint64_t thread_key,
						    const struct wait_facts *wait);
	void (*turn)(void *context, const struct observed_turn *turn);
	/* Before the thread's last report, or right after it. */
	void (*counts)(void *context, const struct observed_counts *counts);
	void (*hit)(void *context, const struct capture_hit *hit);
	/* Only if requests are wanted. An endpoint comes before its number is used. */
	void (*endpoint)(void *context, uint32_t number, const struct endpoint *endpoint);
	void (*request)(void *context, const struct observed_request *request);
	void (*request_count)(void *context, const struct observed_request_count *count);

	/* These three may be about any process on the machine. */
	void (*exec_began)(void *context, pid_t pid);
	void (*mapping)(void *context, pid_t pid, const struct mapping *mapping);
	void (*mappings_lost)(void *context);

	/* Each argument ends with a NUL, unless the list is cut. */
	void (*exec_ended)(void *context, pid_t pid, const char *arguments, size_t size, bool cut);
	/* Whether a child of dwell is one that dwell started for its own ends. */
	bool (*is_helper)(void *context, pid_t pid);
	void (*note)(void *context, const char *text);
};

struct engine {
	const struct engine_type *type;
	/* If it can walk runtimes' stacks. The plan is NULL once the process has none. */
	void (*follow_runtime)(struct engine *engine, pid_t pid, const struct runtime_plan *plan);
	int fd;			 /* readable when drain() is urgent */
	int drain_interval_ms;	 /* and it is due this often anyway */
	const char *blind_spots; /* to follow "The NAME engine"; or NULL */
	bool has_timeline;
	uint32_t capabilities; /* enum capability: those beyond samples and a timeline */
};

struct engine_type {
	const char *name;
	/* Does all that may be slow or refused. Borrows its arguments until destroy(). */
	struct error *(*create)(const struct capture_options *options,
				const struct capture_sink *sink, struct engine **result);
	/* Begins to watch, and reports the threads that are there. */
	struct error *(*start)(struct engine *engine);
	void (*drain)(struct engine *engine);
	/*
	 * Reports each thread that has changed, up to time_ns or a little later, and samples long
	 * waits that are open. The last checkpoint reports every thread and every open wait.
	 */
	struct error *(*checkpoint)(struct engine *engine, uint64_t time_ns, bool is_last);
	void (*destroy)(struct engine *engine);
};
