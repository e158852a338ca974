#include "target/command.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/cleanup.h"

/* What the child says if it cannot go on. */
struct failure {
	int errnum;
	int reached_exec;
};

static __attribute__((noreturn)) void run_child(int gate, char *const argv[],
						const struct account *account)
{
	if (TEMP_FAILURE_RETRY(read(gate, &(char){ 0 }, 1)) == 1) {
		bool is_ready = !account || account_assume(account);
		if (is_ready)
			execvp(argv[0], argv);
		(void)!write(gate, &(struct failure){ errno, is_ready }, sizeof(struct failure));
	}
	_exit(127);
}

struct error *command_init(struct command *command, char *const argv[],
			   const struct account *account)
{
	*command = (struct command){ .program = argv[0], .gate = -1 };
	pid_t pid = fork_with_socket(SOCK_STREAM, &command->gate);
	if (pid < 0)
		return error_errno(errno, "cannot start %s", argv[0]);
	if (pid == 0)
		run_child(command->gate, argv, account);
	signal(SIGCHLD, SIG_DFL); /* if it were ignored, the exit status would be lost */
	command->pid = pid;
	return NULL;
}

void command_deinit(struct command *command)
{
	if (!command->pid)
		return;
	bool is_held = command->gate >= 0;
	if (is_held)
		kill(command->pid, SIGKILL);
	cleanup_close(&command->gate);
	if (is_held || command->has_exited)
		waitpid(command->pid, NULL, 0);
	command->pid = 0;
}

struct error *command_release(struct command *command)
{
	AUTO_CLOSE int gate = take_fd(&command->gate);
	struct failure failure;
	if (send(gate, "", 1, MSG_NOSIGNAL) != 1) {
		if (errno == EPIPE) /* it is dying, perhaps of Ctrl-C */
			waitid(P_PID, command->pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
		command_poll(command);
		return error_new("%s was ended before it could start", command->program);
	}
	if (TEMP_FAILURE_RETRY(read(gate, &failure, sizeof failure)) != sizeof failure)
		return NULL;
	int errnum = failure.errnum;
	if (!failure.reached_exec)
		return error_new("cannot change the user for %s: %s", command->program,
				 strerror(errnum));
	if (errnum != ENOENT)
		return error_errno(errnum, "cannot run %s", command->program);
	bool exists = strchr(command->program, '/') && access(command->program, F_OK) == 0;
	struct error *error =
		error_new("%s: %s", command->program,
			  exists ? "its interpreter is missing" : "command not found");
	error->errnum = errnum;
	return error;
}

bool command_poll(struct command *command)
{
	siginfo_t info = { 0 };
	if (!command->has_exited &&
	    waitid(P_PID, command->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid &&
	    info.si_code != CLD_TRAPPED) { /* stops for our own ptrace show too */
		command->has_exited = true;
		command->was_interrupted = info.si_code != CLD_EXITED && info.si_status == SIGINT;
		command->exit_status = info.si_status + (info.si_code == CLD_EXITED ? 0 : 128);
	}
	return command->has_exited;
}
