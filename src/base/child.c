#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cleanup.h"

pid_t fork_with_socket(int type, int *socket)
{
	int ends[2];
	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	AUTO_CLOSE int parents = ends[0], childs = ends[1];
	pid_t pid = fork();
	if (pid >= 0)
		*socket = take_fd(pid ? &parents : &childs);
	return pid;
}

static void detach(posix_spawnattr_t *attributes)
{
	sigset_t none, all;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_setsigmask(attributes, &none);
	posix_spawnattr_setsigdefault(attributes, &all);
	posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						     POSIX_SPAWN_SETSIGDEF);
}

static int spawn_with(const struct child_program *program, const int *fds, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < program->fd_count; i++)
		if (fds[i] < 0)
			posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0);
		else
			posix_spawn_file_actions_adddup2(&actions, fds[i], i);
	posix_spawn_file_actions_addclosefrom_np(&actions, program->fd_count);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	if (program->is_detached)
		detach(&attributes);
	int errnum = posix_spawnp(pid, program->arguments[0], &actions, &attributes,
				  program->arguments, program->environment ?: environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return errnum;
}

int child_spawn(const struct child_program *program, pid_t *pid)
{
	if (program->fd_count > MAX_CHILD_FDS)
		return EINVAL;
	/* One below its new number would be overwritten before its turn, so a copy stands in. */
	int fds[MAX_CHILD_FDS], errnum = 0;
	for (int i = 0; i < program->fd_count; i++) {
		int fd = program->fds[i];
		fds[i] = fd >= 0 && fd < i ? fcntl(fd, F_DUPFD_CLOEXEC, program->fd_count) : fd;
		if (fd >= 0 && fds[i] < 0)
			errnum = errno;
	}
	errnum = errnum ?: spawn_with(program, fds, pid);
	for (int i = 0; i < program->fd_count; i++)
		if (fds[i] != program->fds[i])
			cleanup_close(&fds[i]);
	return errnum;
}

void child_kill(pid_t pid)
{
	/* A wait for any child may have reaped it, and then its pid is not ours to kill. */
	if (waitpid(pid, NULL, WNOHANG) == 0 && kill(pid, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}
