#include "target/task.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define PF_EXITING 0x4
#define PF_KTHREAD 0x200000
#define STATUS_BYTES (32 << 10) /* it lists the groups, of which there can be thousands */

void task_release_files(struct task *task)
{
	for (int file = 0; file < TASK_FILE_COUNT; file++)
		if (task->fds[file])
			close(task->fds[file] - 1);
	*task = (struct task){ .pid = task->pid, .tid = task->tid };
}

static bool read_file(struct task *task, enum task_file file, char *text, size_t room)
{
	static const char *const names[TASK_FILE_COUNT] = { "schedstat", "stat", "syscall",
							    "status" };
	int fd = task->fds[file] - 1;
	if (fd < 0) {
		char path[64];
		snprintf(path, sizeof path, "/proc/%d/task/%d/%s", task->pid, task->tid,
			 names[file]);
		if ((fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
			return false;
	}
	ssize_t size = pread(fd, text, room - 1, 0);
	int errnum = errno;
	if (task->keeps_files)
		task->fds[file] = fd + 1;
	else
		close(fd);
	errno = size ? errnum : ESRCH;
	text[size > 0 ? size : 0] = '\0';
	return size > 0;
}

bool task_read_schedstat(struct task *task, struct schedstat *schedstat)
{
	char text[80], *at = text;
	if (!read_file(task, TASK_SCHEDSTAT, text, sizeof text))
		return false;
	schedstat->running_ns = strtoull(at, &at, 10);
	schedstat->runnable_ns = strtoull(at, &at, 10);
	schedstat->slices = strtoull(at, &at, 10);
	return true;
}

bool task_read_stat(struct task *task, struct task_stat *stat)
{
	/* As proc(5) numbers them. */
	enum {
		PPID = 4,
		FLAGS = 9,
		MINOR_FAULTS = 10,
		MAJOR_FAULTS = 12,
		SYSTEM = 15,
		THREADS = 20,
		START = 22,
		CODE = 26,
		STACK = 28
	};
	char text[1280];
	if (!read_file(task, TASK_STAT, text, sizeof text))
		return false;
	char *name = strchr(text, '('), *at = strrchr(text, ')');
	if (!name || !at || strlen(at) < 3)
		return false;
	*stat = (struct task_stat){ .state = at[2] };
	snprintf(stat->name, sizeof stat->name, "%.*s", (int)(at - name - 1), name + 1);
	at += 3;
	uint64_t fields[STACK + 1], tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	for (int field = PPID; field <= STACK; field++)
		fields[field] = strtoull(at, &at, 10);
	stat->is_kernel_thread = fields[FLAGS] & PF_KTHREAD;
	stat->is_exiting = fields[FLAGS] & PF_EXITING;
	stat->ppid = fields[PPID];
	stat->threads = fields[THREADS];
	stat->start_ns = without_boottime_offset(fields[START] * tick_ns);
	stat->system_ns = fields[SYSTEM] * tick_ns;
	stat->faults = (struct page_faults){ fields[MINOR_FAULTS], fields[MAJOR_FAULTS] };
	stat->code_start = fields[CODE];
	stat->initial_sp = fields[STACK];
	return true;
}

/* `label` begins with a newline, which the kernel escapes in a thread's name. */
static bool find_number(const char *status, const char *label, uint64_t *number)
{
	const char *line = strstr(status, label);
	*number = line ? strtoull(line + strlen(label), NULL, 10) : 0;
	return line;
}

bool task_read_switches(struct task *task, struct switch_counts *counts)
{
	char text[STATUS_BYTES];
	return read_file(task, TASK_STATUS, text, sizeof text) &&
	       find_number(text, "\nvoluntary_ctxt_switches:", &counts->sleeps) &&
	       find_number(text, "\nnonvoluntary_ctxt_switches:", &counts->preemptions);
}

pid_t task_read_tracer(struct task *task)
{
	char text[STATUS_BYTES];
	uint64_t pid = 0;
	if (read_file(task, TASK_STATUS, text, sizeof text))
		find_number(text, "\nTracerPid:", &pid);
	return pid;
}

bool task_read_syscall(struct task *task, struct task_syscall *call)
{
	char text[256], *at = text;
	if (!read_file(task, TASK_SYSCALL, text, sizeof text))
		return false;
	*call = (struct task_syscall){ .is_running = text[0] == 'r' };
	if (call->is_running)
		return true;
	call->number = strtoll(at, &at, 10);
	for (int i = 0; i < 6 && call->number >= 0; i++)
		call->arguments[i] = strtoull(at, &at, 16);
	call->sp = strtoull(at, &at, 16);
	call->pc = strtoull(at, &at, 16);
	return true;
}

bool task_read_memory(pid_t tid, uint64_t address, void *result, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec remote = { (void *)address, size }, local = { result, size };
	return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

bool task_has_not_run(struct task *task, const struct schedstat *before)
{
	struct schedstat now;
	return task_read_schedstat(task, &now) && now.slices == before->slices;
}
