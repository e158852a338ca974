#include "symbols/tracker/worker_link.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/containers.h"
#include "symbols/protocol.h"
#include "symbols/symbolizer.h"

/* Returns 0 or an errno. */
static int spawn(const char *program, int socket, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

	sigset_t none, all;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);

	/* The rest of the environment may hold secrets, and the worker needs none of it. */
	const char *libraries = getenv("LD_LIBRARY_PATH");
	AUTO_FREE char *setting = libraries ? xasprintf("LD_LIBRARY_PATH=%s", libraries) : NULL;
	char *arguments[] = { (char *)program, SYMBOLIZER_WORKER_ARGUMENT, NULL };
	int errnum = posix_spawn(pid, program, &actions, &attributes, arguments,
				 (char *[]){ setting, NULL });
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return errnum;
}

/* Returns the worker's end, which blocks, or -1. */
static int connect_channel(struct channel *channel)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return -1;
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){ 2 << 20 }, sizeof(int));
	*channel = (struct channel){ .socket = ends[0] };
	return ends[1];
}

static void release(struct worker_link *link)
{
	channel_deinit(&link->requests);
	channel_deinit(&link->debug_files);
	cleanup_close(&link->activity_fd);
	arrfree(link->symbols);
	link->pid = 0;
}

static struct error *start(struct worker_link *link, const char *program)
{
	AUTO_CLOSE int requests = connect_channel(&link->requests);
	AUTO_CLOSE int debug_files = connect_channel(&link->debug_files);
	link->activity_fd = memfd_create("dwell-activity", MFD_CLOEXEC);
	AUTO_CLOSE int activity = fcntl(link->activity_fd, F_DUPFD_CLOEXEC, 0);
	if (requests < 0 || debug_files < 0 || activity < 0)
		return error_errno(errno, "cannot connect to the process that names stacks");
	int errnum = spawn(program, requests, &link->pid);
	if (errnum)
		return error_errno(errnum, "cannot start %s to name stacks", program);

	channel_attach(&link->requests, take_fd(&activity));
	channel_attach(&link->requests, take_fd(&debug_files));
	/* Whether it shows addresses depends on who opens it, not on who reads it. */
	int kallsyms = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	if (kallsyms >= 0)
		channel_attach(&link->requests, kallsyms);
	put_varint(channel_begin(&link->requests, REQUEST_START), kallsyms >= 0);
	channel_end(&link->requests);
	channel_flush(&link->requests);
	return NULL;
}

struct error *worker_link_start(struct worker_link *link, const char *program)
{
	link->generation++;
	link->requests.socket = link->debug_files.socket = -1;
	struct error *error = start(link, program);
	if (error)
		release(link);
	return error;
}

uint64_t worker_link_stop(struct worker_link *link)
{
	if (!link->pid)
		return 0;
	/* A wait for any child may have reaped it, and then its pid is not ours to kill. */
	if (waitpid(link->pid, NULL, WNOHANG) == 0 && kill(link->pid, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(link->pid, NULL, 0));
	struct worker_activity activity;
	if (pread(link->activity_fd, &activity, sizeof activity, 0) != sizeof activity)
		activity.module_id = 0;
	release(link);
	return activity.module_id;
}
