#include "target/lookup.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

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

static char *find_cgroup_mount(void)
{
	AUTO_FCLOSE FILE *mounts = setmntent("/proc/self/mounts", "re");
	for (struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (strcmp(mount->mnt_type, "cgroup2") == 0)
			return xstrdup(mount->mnt_dir);
	return NULL;
}

static long file_system_type(const char *path)
{
	struct statfs file_system;
	return statfs(path, &file_system) == 0 ? file_system.f_type : 0;
}

struct error *find_cgroup(const char *path, uint64_t *id)
{
	AUTO_FREE char *mount = find_cgroup_mount();
	if (!mount)
		return error_new("cgroup v2 is not mounted");
	long type = file_system_type(path);
	if (type == CGROUP_SUPER_MAGIC)
		return error_new("%s is a cgroup of version 1\nName one under %s.", path, mount);
	AUTO_FREE char *folder =
		type == CGROUP2_SUPER_MAGIC ? xstrdup(path) : xasprintf("%s/%s", mount, path);

	struct stat status;
	if (stat(folder, &status) < 0 || !S_ISDIR(status.st_mode) ||
	    file_system_type(folder) != CGROUP2_SUPER_MAGIC)
		return error_new("no such cgroup: %s", path);
	*id = status.st_ino;
	return NULL;
}
