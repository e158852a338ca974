#include "target/group_signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/cleanup.h"

static __attribute__((noreturn)) void answer_questions(int socket)
{
	sigset_t signals;
	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	prctl(PR_SET_NAME, "group-signals"); /* `pkill dwell` must not look like a group's signal */
	dup2(socket, 0);
	close_range(1, ~0U, 0);
	for (int signal; read(0, &signal, sizeof signal) == sizeof signal;) {
		sigemptyset(&signals);
		sigaddset(&signals, signal);
		bool saw = sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) == signal;
		(void)!write(0, &saw, sizeof saw);
	}
	_exit(0);
}

struct error *group_signals_init(struct group_signals *group)
{
	int socket;
	pid_t pid = fork_with_socket(SOCK_STREAM, &socket);
	if (pid < 0)
		return error_errno(errno, "cannot fork");
	if (pid == 0)
		answer_questions(socket);
	*group = (struct group_signals){ pid, socket };
	return NULL;
}

void group_signals_deinit(struct group_signals *group)
{
	if (!group->pid)
		return;
	close(group->socket);
	kill(group->pid, SIGKILL);
	waitpid(group->pid, NULL, 0);
	group->pid = 0;
}

bool group_signals_saw(const struct group_signals *group, int signal)
{
	bool saw = false;
	if (send(group->socket, &signal, sizeof signal, MSG_NOSIGNAL) == sizeof signal)
		(void)!read(group->socket, &saw, sizeof saw);
	return saw;
}
