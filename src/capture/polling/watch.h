/* What the parts of the engines without privileges share: the threads that they poll. */
#pragma once
#include <time.h>

#include "base/clock.h"
#include "capture/counters/trial.h"
#include "capture/engine.h"
#include "capture/polling/objects.h"
#include "capture/polling/observe.h"

/* A look that is this late means that dwell itself was held up. */
#define SUSPENDED_NS NS_PER_S

struct polled_process {
	pid_t pid, ppid, ns_pid;
	uint64_t start_ns;
	struct polled_thread **threads; /* stb_ds array */

	size_t fragile_threads;

	/* One read of this clock shows that none of its threads has run. */
	clockid_t cpu_clock;
	uint64_t cpu_ns, quiet_since_ns, due_ns;

	/* Its program and mappings. */
	bool is_reported_by_perf;
	bool is_in_exec; /* the sink has heard of its start, but not of its end */
	uint64_t code_start, initial_sp;
	uint64_t code_pages, next_map_reading_ns;
	uint64_t programs; /* how many it has run */
	struct known_mapping *mappings;
};

struct event_source {
	bool has_perf;
	enum proc_total total;
};

struct thread_counts {
	struct thread_counter *counters; /* one for each event; NULL if there are none */
	uint64_t since_ns, reported_running_ns;
	uint32_t missed; /* a bit for each event, until the next report */
	/* At the last look. */
	struct page_faults faults;
	struct schedstat schedstat;
	/* Of a main thread, whose id another thread takes over if that one execs. */
	uint64_t initial_sp;
	bool had_company, is_taken_over;
};

struct polled_thread {
	struct task task;
	struct polled_process *process;
	struct thread_report report; /* the last one */
	bool has_news, is_gone;
	struct thread_counts counts;

	struct schedstat base, seen; /* at begin_ns, and at seen_ns */
	uint64_t seen_ns, due_ns;
	uint32_t void_looks; /* in a row */
	uint64_t base_preemptions, voluntary_switches;
	bool was_seen_blocked; /* at its last report, or since */

	struct drawn_time wait;	   /* the one that it was last seen in, if is_open */
	uint64_t second_look_ns;   /* when that wait is to be described again, or 0 */
	uint64_t owed_runnable_ns; /* which its next on-CPU stack stands for too */

	/* The sources of on-CPU stacks. */
	enum {
		PERF_NOT_TRIED,
		PERF_COVERED,
		PERF_REFUSED
	} perf;
	uint64_t
		explained_ns; /* of seen.running_ns: by samples, or as from before there were any */
	bool has_system_time;
	bool is_being_stopped;
	bool is_fragile; /* it has been seen in a call that fails_if_woken() */
};

struct watch {
	const struct capture_options *options;
	const struct capture_sink *sink;
	struct perf_source *perf; /* in the perf engine */
	struct {
		pid_t key;
		struct polled_process *value;
	} * processes; /* stb_ds maps */
	struct {
		pid_t key;
		struct polled_thread *value;
	} * threads;
	uint64_t last_key;
	bool has_started, has_gone_threads;
	uint64_t period_ns;
	uint64_t lateness_ns; /* of this round */
	long spare_fds;	      /* that may yet be kept open */
	long counter_fds;     /* that counters hold */
	size_t event_count;
	struct event_source event_sources[MAX_KERNEL_EVENTS];
	struct taken_stack stack, holder_stack;
	struct object_finder objects;
	struct allowance for_holders;
};

void watch_init(struct watch *watch, const struct capture_options *options,
		const struct capture_sink *sink);
void watch_deinit(struct watch *watch);

/* What must be read of a thread before it can be watched. Any thread of ours may do that. */
struct newcomer {
	pid_t pid, tid;
	bool is_there;
	pid_t ns_pid, ns_tid;
	struct task_stat stat;
	struct schedstat schedstat;
	uint64_t preemptions, voluntary_switches;
	uint64_t seen_ns;
};

/* Takes the ids, and fills in the rest. */
void read_newcomer(struct newcomer *newcomer);

/*
 * Begins to watch it, and reports it. `born_ns` is 0 for one that was there at the start, and
 * otherwise the earliest that it can have been born. `forked_from` is as in struct thread_identity.
 */
struct polled_thread *watch_add(struct watch *watch, const struct newcomer *newcomer,
				uint64_t born_ns, pid_t forked_from);
/* Frees the threads that are gone, and the processes that have none left. */
void watch_sweep_up(struct watch *watch);
void watch_keep_files(struct watch *watch, struct polled_thread *thread, bool keep);

static inline void watch_note(const struct watch *watch, const char *text)
{
	watch->sink->note(watch->sink->context, text);
}
