/* lives WAY: processes and threads that begin or end in an unusual way. */
#include "truth.h"
#include <linux/sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static char *self;

FRAME static void rest(void)
{
	sleep_for(0.05);
}

FRAME static void after_exec(void)
{
	rest();
}

FRAME static void in_vfork_child(void)
{
	await_state(getppid(), "SD");
	rest();
	execl(self, self, "after-exec", NULL);
}

FRAME static void by_vfork(void)
{
	if (vfork() == 0) {	  /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		in_vfork_child(); /* NOLINT(clang-analyzer-unix.Vfork) */
		_exit(1);
	}
	wait(NULL);
}

FRAME static void *exec_from_thread(void *unused)
{
	rest();
	execl(self, self, "after-exec", NULL);
	return unused;
}

static void by_thread_exec(void)
{
	pthread_join(start_thread("usurper", exec_from_thread, NULL), NULL);
}

FRAME static void *outlive_main(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	truth("pid", getpid());
	(void)!read(0, &(char){ 0 }, 1);
	rest();
	return NULL;
}

static void main_exits_first(void)
{
	start_thread("heir", outlive_main, (void *)pthread_self());
	pthread_exit(NULL);
}

FRAME static void renames_itself(void)
{
	sleep_for(0.3);
	prctl(PR_SET_NAME, getenv("NEW_NAME"));
	rest();
}

FRAME static void first_owner(void)
{
	rest();
}

/* Needs root. The second process runs another program, under the pid of the first. */
static void reuses_a_pid(void)
{
	pid_t pid = fork();
	if (pid == 0) {
		first_owner();
		_exit(0);
	}
	wait(NULL);
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = (unsigned long)&pid,
				   .set_tid_size = 1 };
	long second;
	while ((second = syscall(SYS_clone3, &args, sizeof args)) < 0)
		MUST(errno == EEXIST);
	if (second == 0)
		execlp("sleep", "sleep", "0.05", NULL);
	wait(NULL);
	truth("pid", pid);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*live)(void);
	} ways[] = { { "after-exec", after_exec },	{ "vfork", by_vfork },
		     { "thread-exec", by_thread_exec }, { "main-exits", main_exits_first },
		     { "rename", renames_itself },	{ "reuse-pid", reuses_a_pid } };
	MUST(argc == 2);
	self = argv[0];
	for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
		if (strcmp(argv[1], ways[i].name) == 0)
			ways[i].live();
}
