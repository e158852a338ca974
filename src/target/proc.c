#include "target/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/containers.h"

struct error *proc_check_namespace(void)
{
	char self[16] = "";
	if (readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid())
		return NULL;
	return error_new("/proc is not that of dwell's pid namespace\n"
			 "Mount it, as 'unshare --mount-proc' does.");
}

char *proc_read(pid_t pid, const char *name, size_t most, size_t *size)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	if (!file)
		return NULL;
	AUTO_FREE char *text = xrealloc(NULL, most + 1);
	size_t got = fread(text, 1, most, file);
	if (ferror(file))
		return NULL;
	text[got] = '\0';
	if (size)
		*size = got;
	return TAKE(text);
}

char *proc_read_arguments(pid_t pid, size_t *size, bool *is_cut)
{
	enum {
		MOST_BYTES = 32 << 10
	};
	*size = 0;
	char *arguments = proc_read(pid, "cmdline", MOST_BYTES, size) ?: xstrdup("");
	*is_cut = *size == MOST_BYTES;
	/* A process that sets its title leaves the rest of the room blank. */
	while (*size > 1 && !arguments[*size - 1] &&
	       (!arguments[*size - 2] || arguments[*size - 2] == ' '))
		arguments[--*size - 1] = '\0';
	return arguments;
}

char *proc_read_link(pid_t pid, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
	char target[PATH_MAX];
	ssize_t size = readlink(path, target, sizeof target);
	return size < 0 ? NULL : xstrndup(target, size);
}

static const char *status_field(const char *status, const char *label)
{
	const char *line = strstr(status, label);
	return line ? line + strlen(label) : "";
}

/* The last of the numbers on a line. */
static pid_t innermost_id(const char *ids)
{
	const char *tab = memrchr(ids, '\t', strcspn(ids, "\n"));
	return strtol(tab ?: ids, NULL, 10);
}

bool proc_read_status(pid_t tid, struct proc_status *status)
{
	/* The name on the first line has its newlines escaped, so it cannot pose as a field. */
	AUTO_FREE char *text = proc_read(tid, "status", 64 << 10, NULL);
	if (!text)
		return false;
	*status = (struct proc_status){
		.pid = strtol(status_field(text, "\nTgid:\t"), NULL, 10),
		.ppid = strtol(status_field(text, "\nPPid:\t"), NULL, 10),
		.state = *status_field(text, "\nState:\t"),
		.threads = strtol(status_field(text, "\nThreads:\t"), NULL, 10),
		.ns_pid = innermost_id(status_field(text, "\nNStgid:\t")),
		.ns_tid = innermost_id(status_field(text, "\nNSpid:\t")),
		.voluntary_switches =
			strtoull(status_field(text, "\nvoluntary_ctxt_switches:\t"), NULL, 10),
		.preemptions =
			strtoull(status_field(text, "\nnonvoluntary_ctxt_switches:\t"), NULL, 10),
	};
	return status->pid > 0;
}

struct error *proc_check_access(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", pid),
		       *folder = xasprintf("/proc/%d", pid);
	AUTO_CLOSE int maps = open(path, O_RDONLY | O_CLOEXEC);
	struct stat owner;
	if (maps >= 0 || (errno != EACCES && errno != EPERM) || stat(folder, &owner) < 0)
		return NULL;
	return error_new("no permission to inspect process %d, which %s\n%s", pid,
			 owner.st_uid == geteuid() ? "has privileges or is not dumpable"
						   : "belongs to another user",
			 geteuid() ? "Run dwell with sudo." : "Allow CAP_SYS_PTRACE.");
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH. False if it is not executable. */
static bool parse_mapping(char *line, struct mapping *mapping)
{
	char *at = strchr(line, ' ');
	if (!at || strnlen(at, 6) < 6 || at[3] != 'x')
		return false;
	*mapping = (struct mapping){ .start = strtoull(line, &at, 16) };
	mapping->end = strtoull(at + 1, &at, 16);
	mapping->file_offset = strtoull(at + 6, &at, 16);
	unsigned major = strtoul(at, &at, 16);
	mapping->device = makedev(major, strtoul(at + 1, &at, 16));
	mapping->inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	at[strcspn(at, "\n")] = '\0';
	mapping->path = at;
	return true;
}

struct error *proc_each_mapping(pid_t pid, mapping_visitor *visit, void *context)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", pid);
	AUTO_FCLOSE FILE *maps = fopen(path, "re");
	if (!maps)
		return error_errno(errno, "cannot read %s", path);
	AUTO_FREE char *line = NULL;
	for (size_t room = 0; getline(&line, &room, maps) > 0;) {
		struct mapping mapping;
		if (parse_mapping(line, &mapping))
			visit(context, &mapping);
	}
	return NULL;
}

pid_t *proc_list(const char *folder)
{
	pid_t *ids = NULL;
	AUTO_CLOSEDIR DIR *dir = opendir(folder);
	for (struct dirent *entry; dir && (entry = readdir(dir));) {
		pid_t id = strtol(entry->d_name, NULL, 10);
		if (id > 0)
			arrput(ids, id);
	}
	return ids;
}
