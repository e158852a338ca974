/* Notices from /proc that a process has loaded more code, or another program. */
#pragma once
#include "capture/polling/threads/poller.h"

/* Pages that are not data. This changes when code is mapped, but not when the heap grows. */
uint64_t read_code_pages(pid_t tid);
void forget_mappings(struct polled_process *process);

/* Whether the sink has yet to hear of an exec or a mapping that perf's buffers already hold. */
bool has_untold_code(struct poller *poller, const struct polled_process *process);

enum refresh {
	REFRESH_CHEAPLY,
	/* Also finds code that was swapped for other code of the same size, if time allows. */
	REFRESH_FOR_STACK,
	REFRESH_FULLY, /* however long it takes */
};

/* Tells the sink what has changed. `stat` is the thread's, from just now. */
void refresh_program(struct poller *poller, struct polled_thread *thread,
		     const struct task_stat *stat, enum refresh depth);

/* Whether a refresh for a stack had to put off reading the mappings. */
static inline bool mappings_are_in_doubt(const struct polled_process *process)
{
	return process->has_faulted && !process->is_reported_by_perf;
}
