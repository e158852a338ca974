#include "target/cgroup.h"

#include <fts.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/containers.h"

#define HEX_DIGITS "0123456789abcdef"
#define FULL_ID_LENGTH 64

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

struct error *find_cgroup(const char *path, char **result)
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
	*result = TAKE(folder);
	return NULL;
}

/* Docker, containerd, CRI-O and Podman use ID or RUNTIME-ID.scope. conmon only watches one. */
static bool has_id(const char *folder, const char *start)
{
	const char *dash = strrchr(folder, '-'), *colon = strrchr(folder, ':');
	const char *id = colon ? colon + 1 : dash ? dash + 1 : folder;
	return strspn(id, HEX_DIGITS) == FULL_ID_LENGTH && !strstr(folder, "conmon") &&
	       strncasecmp(id, start, strlen(start)) == 0;
}

static bool has_name(const char *folder, const char *name)
{
	AUTO_FREE char *lxc = xasprintf("lxc.payload.%s", name);
	AUTO_FREE char *machine = xasprintf("machine-%s.scope", name);
	AUTO_FREE char *service = xasprintf("systemd-nspawn@%s.service", name);
	return strcmp(folder, lxc) == 0 || strcmp(folder, machine) == 0 ||
	       strcmp(folder, service) == 0;
}

struct error *find_container(const char *container, char **folder)
{
	AUTO_FREE char *mount = find_cgroup_mount();
	if (!mount)
		return error_new("cgroup v2 is not mounted");
	const char *scheme = strstr(container, "://"); /* as Kubernetes prints ids */
	const char *wanted = scheme ? scheme + 3 : container;

	int found = 0;
	FTS *tree =
		fts_open((char *[]){ mount, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
	for (FTSENT *entry; tree && *wanted && (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_D ||
		    !(has_id(entry->fts_name, wanted) || has_name(entry->fts_name, wanted)))
			continue;
		if (!found++)
			*folder = xstrdup(entry->fts_path);
		fts_set(tree, entry, FTS_SKIP);
	}
	if (tree)
		fts_close(tree);
	if (found > 1)
		return error_new("%d containers match '%s'\nGive more of the id.", found,
				 container);
	if (!found)
		return error_new("no running container has the id '%s'\n"
				 "For one that Docker knows by name: docker ps -qf name=NAME",
				 container);
	return NULL;
}

pid_t *list_cgroup_processes(const char *folder)
{
	pid_t *pids = NULL;
	FTS *tree = fts_open((char *[]){ (char *)folder, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	for (FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (strcmp(entry->fts_name, "cgroup.procs") != 0)
			continue;
		AUTO_FCLOSE FILE *members = fopen(entry->fts_path, "re");
		for (char line[16]; members && fgets(line, sizeof line, members);)
			arrput(pids, strtol(line, NULL, 10));
	}
	if (tree)
		fts_close(tree);
	return pids;
}
