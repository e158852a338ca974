/* What the parts of the polling engines share: the processes and threads that they poll. */
#pragma once
#include <time.h>

#include "base/clock.h"
#include "capture/counters/hybrid.h"
#include "capture/counters/trial.h"
#include "capture/engine.h"
#include "capture/polling/objects/files.h"
#include "capture/polling/threads/stack.h"
#include "capture/polling/threads/switch_log.h"

/* A poll that is this late means that dwell itself was held up. */
#define SUSPENDED_NS NS_PER_S

struct polled_process {
	pid_t pid, ppid, ns_pid;
	uint64_t start_ns;
	struct polled_thread **threads; /* stb_ds array */

	/* One read of this clock shows that none of its threads has run. */
	clockid_t cpu_clock;
	uint64_t cpu_ns, quiet_since_ns, due_ns;

	/* Its program and mappings. */
	bool is_reported_by_perf;
	bool is_in_exec; /* the sink has heard of its start, but not of its end */
	uint64_t code_start, initial_sp;
	uint64_t code_pages, next_map_reading_ns;
	bool has_faulted; /* since its mappings were read. No new code runs without a fault */
	struct known_mapping *mappings;
};

struct event_source {
	bool has_perf;
	struct event_parts parts;
	enum proc_total total;
};

struct thread_counts {
	struct thread_counter *counters; /* one for each event; NULL if there are none */
	uint64_t since_ns, reported_running_ns;
	uint32_t missed; /* a bit for each event, until the next report */
	/* At the last poll. */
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
	uint32_t void_polls; /* in a row */
	struct switch_history switches;
	struct switch_log switch_log;
	uint64_t base_preemptions, faults;
	uint64_t awake_ns; /* the intervals in which it surely did not sleep */

	struct drawn_time wait; /* the one that it was last seen in, if is_open */
	uint64_t resample_ns;	/* when that wait is to be described again, or 0 */
	/* Waiting for a CPU, that its next on-CPU stack stands for too, and that none does. */
	uint64_t preempted_ns, unexplained_ns;

	/* The sources of on-CPU stacks. */
	enum {
		PERF_NOT_TRIED,
		PERF_COVERED,
		PERF_REFUSED
	} perf;
	uint64_t
		explained_ns; /* of seen.running_ns: by samples, or as from before there were any */
	bool runs_script;     /* whose calls are read at the polls, in place of any other source */
	struct taken_stack script_stack; /* with its latest native stack, if there is a source */
	uint64_t copy_end;		 /* for touch_rest_of_stack() */
	bool has_system_time;
	bool is_being_stopped;
	double running_share; /* of its last interval, as far as that was since its last sleep */
};

struct poller {
	const struct capture_options *options;
	const struct capture_sink *sink;
	bool samples_running; /* there is a source of on-CPU stacks */
	/* If that tells of execs and mappings too: whether it holds some that it has yet to tell.
	 */
	bool (*is_source_behind)(void *source, pid_t pid);
	void *source;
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

/* Fails unless the kernel and the named processes allow polling. */
MUST_CHECK struct error *check_pollable(const struct capture_options *options);

void poller_init(struct poller *poller, const struct capture_options *options,
		 const struct capture_sink *sink);
/* Its threads must have been removed. */
void poller_deinit(struct poller *poller);

void poller_keep_files(struct poller *poller, struct polled_thread *thread, bool keep);

static inline void poller_note(const struct poller *poller, const char *text)
{
	poller->sink->note(poller->sink->context, text);
}
