#include "capture/polling/threads/poller.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/containers.h"
#include "target/proc.h"

/* States need this many polls, however few on-CPU samples are wanted. */
#define SLOWEST_POLLING_HZ 100

struct error *check_pollable(const struct capture_options *options)
{
	if (access("/proc/self/schedstat", R_OK) < 0)
		return error_new("this kernel keeps no scheduler totals in /proc\nIt must be built "
				 "with CONFIG_SCHED_INFO.");
	for (size_t i = 0; options->target == TARGET_PROCESSES && i < options->pid_count; i++)
		TRY(proc_check_access(options->pids[i]));
	return NULL;
}

void poller_init(struct poller *poller, const struct capture_options *options,
		 const struct capture_sink *sink)
{
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	*poller = (struct poller){ .options = options,
				   .sink = sink,
				   .period_ns = NS_PER_S /
						MAX(options->frequency_hz, SLOWEST_POLLING_HZ),
				   .spare_fds = MIN(files.rlim_cur, 1 << 20) / 2 };
}

void poller_deinit(struct poller *poller)
{
	hmfree(poller->threads);
	hmfree(poller->processes);
	taken_stack_deinit(&poller->stack);
	taken_stack_deinit(&poller->holder_stack);
	object_finder_deinit(&poller->objects);
}

void poller_keep_files(struct poller *poller, struct polled_thread *thread, bool keep)
{
	if (keep == thread->task.keeps_files || (keep && poller->spare_fds < TASK_FILE_COUNT))
		return;
	task_release_files(&thread->task);
	thread->task.keeps_files = keep;
	poller->spare_fds += keep ? -TASK_FILE_COUNT : TASK_FILE_COUNT;
}
