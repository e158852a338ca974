/* Notices from /proc that a process has loaded more code, or another program. */
#pragma once
#include "capture/polling/watch.h"

/* Pages that are not data. This changes when code is mapped, but not when the heap grows. */
uint64_t read_code_pages(pid_t tid);
void forget_mappings(struct polled_process *process);

/* Whether the sink has yet to hear of an exec or a mapping that perf's buffers already hold. */
bool has_untold_code(struct watch *watch, const struct polled_process *process);

/*
 * Tells the sink what has changed, before a stack of this thread is given to it. `stat` is from
 * just now. `thorough` also finds code that was swapped for other code of the same size.
 */
void refresh_program(struct watch *watch, struct polled_thread *thread,
		     const struct task_stat *stat, bool thorough);
