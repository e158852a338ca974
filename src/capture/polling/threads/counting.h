/* Counts events for polled threads: with a perf event for each thread, or from /proc. */
#pragma once
#include "capture/polling/threads/poller.h"

/* Chooses a source for each event of the plan, or fills in its refusal. */
void counting_init(struct poller *poller);

/* `is_newborn`: all that it has done belongs to the recording. */
void begin_counts(struct poller *poller, struct polled_thread *thread, const struct task_stat *stat,
		  const struct schedstat *schedstat, bool is_newborn);
/* Reports what it has gained since the last time. */
void report_counts(struct poller *poller, struct polled_thread *thread, uint64_t time_ns);
/* It has just been seen, with this stat. */
void update_counts(struct poller *poller, struct polled_thread *thread,
		   const struct task_stat *stat);
/* It has not run since its last report, so what it gains next belongs to a later time. */
void skip_idle_counts(struct polled_thread *thread);
/* Another thread has taken over its id, in an exec. */
void restart_counts(struct poller *poller, struct polled_thread *thread);
void release_counts(struct poller *poller, struct polled_thread *thread);
