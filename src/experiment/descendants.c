#include "experiment/descendants.h"

#include <signal.h>
#include <sys/syscall.h>

#include "base/containers.h"
#include "target/proc.h"

struct descendant *list_descendants(void)
{
	AUTO_ARRAY pid_t *pids = proc_list("/proc");
	AUTO_ARRAY struct descendant *all = NULL;
	array_each(pid, pids) {
		struct proc_status status;
		if (proc_read_status(*pid, &status))
			arrput(all,
			       ((struct descendant){ *pid, status.ppid,
						     status.state == 'Z' && status.threads <= 1 }));
	}
	struct descendant *found = NULL;
	for (ptrdiff_t i = -1; i < arrlen(found); i++) {
		pid_t parent = i < 0 ? getpid() : found[i].pid;
		array_each(process, all)
			if (process->parent == parent)
				arrput(found, *process);
	}
	return found;
}

static bool descends(pid_t pid)
{
	for (struct proc_status status; proc_read_status(pid, &status); pid = status.ppid)
		if (status.ppid == getpid())
			return true;
	return false;
}

void signal_descendant(const struct descendant *descendant, int signal)
{
	if (descendant->parent == getpid()) { /* its pid is its own until we reap it */
		kill(descendant->pid, signal);
		return;
	}
	AUTO_CLOSE int process = syscall(SYS_pidfd_open, descendant->pid, 0);
	if (process >= 0 && descends(descendant->pid))
		syscall(SYS_pidfd_send_signal, process, signal, NULL, 0);
}
