#include "symbols/tracker/worker_link.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/child.h"
#include "base/containers.h"
#include "symbols/protocol.h"
#include "symbols/symbol.h"

/* Returns 0 or an errno. */
static int spawn(const char *program, int socket, pid_t *pid)
{
	/* The rest of the environment may hold secrets, and the worker needs none of it. */
	const char *libraries = getenv("LD_LIBRARY_PATH");
	AUTO_FREE char *setting = libraries ? xasprintf("LD_LIBRARY_PATH=%s", libraries) : NULL;
	char *arguments[] = { (char *)program, SYMBOLIZER_WORKER_ARGUMENT, NULL };
	struct child_program worker = { .arguments = arguments,
					.environment = (char *[]){ setting, NULL },
					.fds = (int[]){ socket, -1, -1 },
					.fd_count = 3,
					.is_detached = true };
	return child_spawn(&worker, pid);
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
	child_kill(link->pid);
	struct worker_activity activity;
	if (pread(link->activity_fd, &activity, sizeof activity, 0) != sizeof activity)
		activity.module_id = 0;
	release(link);
	return activity.module_id;
}
