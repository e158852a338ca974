#include <errno.h>
#include <fcntl.h>
#include <linux/major.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/containers.h"
#include "target/facts.h"
#include "target/proc.h"

static const char *name_device(dev_t device)
{
	unsigned group = major(device);
	if (device == makedev(MEM_MAJOR, 3))
		return "/dev/null";
	if (device == makedev(MEM_MAJOR, 5))
		return "/dev/zero";
	bool is_pty = group >= UNIX98_PTY_SLAVE_MAJOR &&
		      group < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT;
	/* The last two are ARM's serial ports and hypervisors' consoles. */
	return is_pty || group == TTY_MAJOR || group == TTYAUX_MAJOR || group == 204 || group == 229
		       ? "terminal"
		       : "device";
}

/* Never a path or an inode, which would differ from run to run. */
static const char *name_stream(const struct stat *status, int fd)
{
	switch (status->st_mode & S_IFMT) {
	case S_IFCHR:
		return name_device(status->st_rdev);
	case S_IFIFO:
		return "pipe";
	case S_IFSOCK:
		return "socket";
	case S_IFREG:
		return fd == STDIN_FILENO && !status->st_size ? "empty file" : "file";
	default:
		return "other";
	}
}

/*
 * What fills a closed stream is dwell's /dev/null, or a file that the loader has open. Only open()
 * makes the flag reliable: a terminal from TIOCGPTPEER shows it for ever.
 */
static bool closes_on_exec(pid_t pid, int fd, const struct stat *status)
{
	if (!S_ISREG(status->st_mode) && strcmp(name_stream(status, fd), "/dev/null") != 0)
		return false;
	AUTO_FREE char *info = read_setting("/proc/%d/fdinfo/%d", pid, fd);
	const char *flags = info ? strstr(info, "flags:") : NULL;
	return !flags || (strtoul(flags + strlen("flags:"), NULL, 8) & O_CLOEXEC);
}

static void describe_streams(struct facts *facts, pid_t pid, bool is_launched)
{
	static const char *const keys[] = { "stdin", "stdout", "stderr" };
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", pid, fd);
		struct stat status;
		int errnum = stat(path, &status) < 0 ? errno : 0;
		if (errnum && errnum != ENOENT)
			facts_lack(facts, keys[fd], "cannot inspect it: %s", strerror(errnum));
		else if (errnum || (is_launched && closes_on_exec(pid, fd, &status)))
			facts_set(facts, keys[fd], "closed");
		else
			facts_set(facts, keys[fd], "%s", name_stream(&status, fd));
	}
}

static void describe_scheduling(struct facts *facts, pid_t pid)
{
	static const char *const policies[] = { "normal", "fifo", "round-robin", "batch",
						"iso",	  "idle", "deadline",	 "ext" };
	errno = 0;
	int nice = getpriority(PRIO_PROCESS, pid);
	if (errno)
		facts_lack(facts, "nice", "%s", strerror(errno));
	else
		facts_set(facts, "nice", "%d", nice);

	struct sched_param parameters;
	int policy = sched_getscheduler(pid) & ~SCHED_RESET_ON_FORK;
	if (policy < 0 || sched_getparam(pid, &parameters) < 0)
		facts_lack(facts, "policy", "%s", strerror(errno));
	else if ((size_t)policy >= COUNT_OF(policies))
		facts_set(facts, "policy", "number %d", policy);
	else if (parameters.sched_priority)
		facts_set(facts, "policy", "%s %d", policies[policy], parameters.sched_priority);
	else
		facts_set(facts, "policy", "%s", policies[policy]);
}

void describe_user(struct facts *facts, uid_t uid)
{
	facts_set(facts, "uid", "%u", uid);
}

static void describe_status(struct facts *facts, pid_t pid)
{
	AUTO_FREE char *status = proc_read(pid, "status", 64 << 10, NULL);
	const char *cpus = status ? strstr(status, "\nCpus_allowed_list:\t") : NULL;
	const char *uids = status ? strstr(status, "\nUid:\t") : NULL;
	if (cpus) {
		cpus = strchr(cpus, '\t') + 1;
		facts_set(facts, "affinity", "%.*s", (int)strcspn(cpus, "\n"), cpus);
	} else {
		facts_lack(facts, "affinity", "/proc does not say");
	}
	if (uids)
		describe_user(facts, strtoul(strchr(uids, '\t'), NULL, 10));
	else
		facts_lack(facts, "uid", "/proc does not say");
}

/* Unlike prlimit(), this file is open to other users. Its lines are in the order of RLIMIT_*. */
static void describe_limits(struct facts *facts, pid_t pid)
{
	enum {
		SOFT_COLUMN = 26
	};
	static const char *const names[] = { "cpu",	 "fsize", "data",   "stack",
					     "core",	 "rss",	  "nproc",  "nofile",
					     "memlock",	 "as",	  "locks",  "sigpending",
					     "msgqueue", "nice",  "rtprio", "rttime" };
	AUTO_FREE char *text = read_setting("/proc/%d/limits", pid);
	char *rest = text;
	strsep(&rest, "\n");
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *key = xasprintf("limit.%s", names[i]);
		const char *line = strsep(&rest, "\n");
		if (line && strlen(line) > SOFT_COLUMN)
			facts_set(facts, key, "%.*s", (int)strcspn(line + SOFT_COLUMN, " "),
				  line + SOFT_COLUMN);
		else
			facts_lack(facts, key, "/proc does not say");
	}
}

static void identify(struct facts *facts, const char *key, pid_t id)
{
	if (id > 0)
		facts_identify(facts, key, "%d", id);
	else
		facts_lack(facts, key, "%s",
			   id ? strerror(errno)
			      : "it began outside this pid namespace, or at boot");
}

void describe_process(struct facts *facts, pid_t pid, bool is_launched)
{
	describe_streams(facts, pid, is_launched);
	describe_status(facts, pid);
	describe_scheduling(facts, pid);
	identify(facts, "session_id", getsid(pid));
	identify(facts, "process_group", getpgid(pid));
	AUTO_FREE char *group = read_setting("/proc/%d/autogroup", pid); /* /autogroup-7 nice 0 */
	const char *nice = group ? strstr(group, " nice ") : NULL;
	if (nice) {
		facts_identify(facts, "autogroup_id", "%.*s", (int)(nice - group), group);
		facts_set(facts, "autogroup_nice", "%s", nice + strlen(" nice "));
	} else {
		facts_lack(facts, "autogroup_id", "it is in none");
		facts_lack(facts, "autogroup_nice", "it is in none");
	}
	describe_limits(facts, pid);
}
