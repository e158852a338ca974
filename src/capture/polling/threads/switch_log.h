/*
 * perf's records of one thread's switches, which say exactly how long it waited after preemptions.
 * They add to the cost of a switch, so a thread has them only while it is short of a CPU and does
 * not switch very often.
 */
#pragma once
#include "capture/perf_event.h"
#include "capture/polling/threads/interval.h"

/* Start with zeros. */
struct switch_log {
	int fd;
	struct perf_ring ring;
	bool is_refused;
	bool is_whole; /* it saw how the thread's latest wait began */
	uint64_t preempted_since_ns;
	uint64_t preempted_ns; /* that no interval has taken yet */
};

/*
 * Corrects the parts of an interval that explain_interval() has filled in, and opens or closes the
 * log as the interval suggests. An open one takes one of `spare_fds`.
 */
void switch_log_explain(struct switch_log *log, pid_t tid, struct interval *interval,
			const struct switch_history *history, long *spare_fds);
void switch_log_close(struct switch_log *log, long *spare_fds);
