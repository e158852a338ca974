#include "experiment/keeper.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/containers.h"
#include "target/proc.h"

#define RESCAN_NS (50 * NS_PER_MS)
#define DYING_NS (10 * NS_PER_S)
#define CANNOT_RUN 126

struct descendant {
	pid_t pid, parent;
	bool is_zombie;
};

/* An stb_ds array, with parents before their children. */
static struct descendant *list_descendants(void)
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

/* Does nothing if the pid has gone to a stranger since. The caller must not reap meanwhile. */
static void signal_descendant(const struct descendant *descendant, int signal)
{
	if (descendant->parent == getpid()) { /* its pid is its own until we reap it */
		kill(descendant->pid, signal);
		return;
	}
	AUTO_CLOSE int process = syscall(SYS_pidfd_open, descendant->pid, 0);
	if (process >= 0 && descends(descendant->pid))
		syscall(SYS_pidfd_send_signal, process, signal, NULL, 0);
}

static __attribute__((noreturn)) void keep(int line, keeper_work *work, void *context)
{
	sigset_t signals;
	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_NAME, "sweep-keeper"); /* it has work left after `killall -9 dwell` */
	struct keeping keeping = { .line = line,
				   .signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC),
				   .terminal = -1 };
	if (keeping.signals < 0 || setsid() < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		_exit(errno);
	work(&keeping, context);
	_exit(0);
}

struct error *keeper_start(struct keeper *keeper, keeper_work *work, void *context)
{
	signal(SIGCHLD, SIG_DFL); /* if it were ignored, the exit status would be lost */
	int line;
	pid_t pid = fork_with_socket(SOCK_STREAM, &line);
	if (pid < 0)
		return error_errno(errno, "cannot fork");
	if (pid == 0)
		keep(line, work, context);
	*keeper = (struct keeper){ pid, line };
	return NULL;
}

void keeper_ask_to_stop(const struct keeper *keeper)
{
	shutdown(keeper->line, SHUT_WR);
}

struct error *keeper_reap(struct keeper *keeper)
{
	int status = 0;
	close(keeper->line);
	TEMP_FAILURE_RETRY(waitpid(keeper->pid, &status, 0));
	keeper->pid = 0;
	if (WIFSIGNALED(status))
		return error_new(
			"signal %d ended sweep-keeper\nWhat it started may still be running.",
			WTERMSIG(status));
	return status ? error_errno(WEXITSTATUS(status), "cannot watch over processes") : NULL;
}

struct error *shared_create(size_t size, void **result)
{
	void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	*result = shared == MAP_FAILED ? NULL : shared;
	return *result ? NULL : error_errno(errno, "cannot map memory");
}

void shared_destroy(void *shared, size_t size)
{
	if (shared)
		munmap(shared, size);
}

void keeping_report(const struct keeping *keeping)
{
	send(keeping->line, "", 1, MSG_NOSIGNAL);
}

void keeping_watch(struct keeping *keeping, struct child *child)
{
	hmput(keeping->watched, child->pid, child);
}

static void reap(struct keeping *keeping)
{
	int status;
	pid_t pid;
	while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		struct child *child = hmget(keeping->watched, pid);
		if (!child)
			continue;
		child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		child->exit_ns = monotonic_ns();
		map_remove(keeping->watched, pid);
	}
	keeping->has_children = pid == 0;
}

void keeping_wait(struct keeping *keeping, uint64_t until_ns)
{
	struct pollfd fds[] = { { keeping->must_stop ? -1 : keeping->line, POLLIN, 0 },
				{ keeping->terminal, POLLIN, 0 },
				{ keeping->signals, POLLIN, 0 } };
	uint64_t now_ns = monotonic_ns(), left_ns = until_ns - MIN(now_ns, until_ns);
	ppoll(fds, COUNT_OF(fds), &(struct timespec){ left_ns / NS_PER_S, left_ns % NS_PER_S },
	      NULL);
	keeping->must_stop |= fds[0].revents != 0;
	char dropped[4096];
	if (fds[1].revents && read(keeping->terminal, dropped, sizeof dropped) <= 0)
		keeping->terminal = -1;
	for (struct signalfd_siginfo info; read(keeping->signals, &info, sizeof info) > 0;)
		keeping->must_hurry |= info.ssi_signo == HURRY_SIGNAL;
	reap(keeping);
}

static void wait_for_all(struct keeping *keeping, uint64_t until_ns)
{
	while (keeping->has_children && monotonic_ns() < until_ns)
		keeping_wait(keeping, until_ns);
}

/* After the first look only orphans are told: the rest may be helping their parent to end. */
static void ask_all(struct keeping *keeping, pid_t spared, uint64_t until_ns)
{
	struct {
		pid_t key;
	} *told = NULL;
	for (bool is_first = true;
	     keeping->has_children && !keeping->must_hurry && monotonic_ns() < until_ns;
	     is_first = false) {
		AUTO_ARRAY struct descendant *all = list_descendants();
		array_each(one, all) {
			if (one->pid == spared || hmgeti(told, one->pid) >= 0 ||
			    (!is_first && one->parent != getpid()))
				continue;
			signal_descendant(one, SIGTERM);
			signal_descendant(one, SIGCONT);
			hmputs(told, (typeof(*told)){ one->pid });
		}
		wait_for_all(keeping, monotonic_ns() + RESCAN_NS);
	}
	hmfree(told);
}

/* Returns how many were alive. */
static unsigned kill_all(void)
{
	AUTO_ARRAY struct descendant *all = list_descendants();
	unsigned living = 0;
	array_each(one, all) {
		signal_descendant(one, SIGKILL);
		living += !one->is_zombie;
	}
	return living;
}

struct ending keeping_end_all(struct keeping *keeping, pid_t spared, uint64_t grace_ns)
{
	reap(keeping);
	ask_all(keeping, spared, monotonic_ns() + grace_ns);
	struct ending ending = { 0 };
	uint64_t give_up_ns = monotonic_ns() + DYING_NS;
	while (keeping->has_children && monotonic_ns() < give_up_ns) {
		unsigned living = kill_all();
		ending.killed = MAX(ending.killed, living);
		wait_for_all(keeping, monotonic_ns() + RESCAN_NS);
		ending.survivors = keeping->has_children ? living : 0;
	}
	return ending;
}

void child_settle(struct streams streams)
{
	const int fds[] = { streams.in, streams.out, streams.err };
	for (int i = 0; i < (int)COUNT_OF(fds); i++)
		if (fds[i] >= 0)
			dup2(fds[i], i);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

void child_run_script(const char *script)
{
	execl("/bin/sh", "sh", "-c", "--", script, NULL);
	_exit(CANNOT_RUN);
}

void keeping_start_hook(struct keeping *keeping, const char *script, struct streams streams,
			struct child *child)
{
	pid_t pid = fork();
	if (pid == 0) {
		setsid();
		child_settle(streams);
		child_run_script(script);
	}
	*child = (struct child){ pid, CANNOT_RUN, pid < 0 ? monotonic_ns() : 0 };
	if (pid > 0)
		keeping_watch(keeping, child);
}
