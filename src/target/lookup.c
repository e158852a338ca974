#include "target/lookup.h"

#include <limits.h>
#include <string.h>

#include "base/containers.h"
#include "target/proc.h"

static bool has_exited(const struct proc_status *status)
{
	return (status->state == 'Z' || status->state == 'X') && status->threads <= 1;
}

static bool is_named(pid_t pid, const char *name)
{
	size_t size;
	AUTO_FREE char *comm = proc_read(pid, "comm", 64, &size);
	if (comm && size == strlen(name) + 1 && memcmp(comm, name, size - 1) == 0)
		return true;
	AUTO_FREE char *program = proc_read(pid, "cmdline", PATH_MAX, NULL);
	return program && (strcmp(program, name) == 0 || strcmp(basename(program), name) == 0);
}

static struct error *find_by_name(const char *name, pid_t **pids)
{
	AUTO_ARRAY pid_t *all = proc_list("/proc");
	size_t before = arrlenu(*pids);
	array_each(pid, all) {
		struct proc_status status;
		if (*pid != getpid() && is_named(*pid, name) && proc_read_status(*pid, &status) &&
		    status.ppid != getpid() && !has_exited(&status))
			arrput(*pids, *pid);
	}
	return arrlenu(*pids) > before ? NULL : error_new("no process is named '%s'", name);
}

struct error *find_processes(const char *pid_or_name, pid_t **pids)
{
	if (!*pid_or_name)
		return error_new("a pid or process name is missing");
	if (pid_or_name[strspn(pid_or_name, "0123456789")])
		return find_by_name(pid_or_name, pids);

	struct proc_status status;
	long long id = strtoll(pid_or_name, NULL, 10);
	if (id > INT_MAX || !proc_read_status(id, &status))
		return error_new("no such process: %s", pid_or_name);
	if (has_exited(&status))
		return error_new("process %s has exited, and is a zombie", pid_or_name);
	arrput(*pids, status.pid);
	return NULL;
}
