/*
 * fragile SECONDS: does all that a profiler's stop would break, and counts what goes wrong. With 0
 * it goes on until its input ends.
 * fragile SECONDS CMD...: computes for that long, and then becomes CMD.
 */
#include "truth.h"
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define TRANSFER_BYTES (1 << 20)

static atomic_bool finished;
static atomic_long short_transfers, interrupted, restarted;

static void *drain(void *fd)
{
	static char bytes[TRANSFER_BYTES];
	while (read(*(int *)fd, bytes, sizeof bytes) > 0)
		continue;
	return NULL;
}

static void *transfer(void *unused)
{
	static char bytes[TRANSFER_BYTES];
	static int ends[2];
	int random = open("/dev/urandom", O_RDONLY);
	MUST(random >= 0 && pipe(ends) == 0);
	start_thread("drain", drain, &ends[0]);
	do {
		short_transfers += read(random, bytes, sizeof bytes) != sizeof bytes;
		short_transfers += write(ends[1], bytes, sizeof bytes) != sizeof bytes;
	} while (!finished);
	return unused;
}

static long sleeps_so_far(void)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* A call that is interrupted and made again, with all its timeout, goes to sleep twice. */
static void *time_out(void *unused)
{
	int epoll = epoll_create1(0), ends[2];
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	MUST(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 0, 1000 },
			sizeof(struct timeval)) == 0);
	sigset_t none;
	sigemptyset(&none);
	for (bool is_warm = false; !is_warm || !finished; is_warm = true) {
		spin_for(0.0003);
		interrupted += recv(ends[0], &(char){ 0 }, 1, 0) < 0 && errno == EINTR;
		spin_for(0.0003);
		interrupted += epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, 1) < 0;
		spin_for(0.0003);
		long before = sleeps_so_far();
		interrupted += sigtimedwait(&none, NULL, &(struct timespec){ 0, 100000 }) < 0 &&
			       errno == EINTR;
		restarted += sleeps_so_far() > before + 1 && is_warm;
	}
	return unused;
}

/* Attaches to a busy child again and again, until the pipe is closed. Exits with 1 if refused. */
static void debug(int pipe_end)
{
	MUST(fcntl(pipe_end, F_SETFL, O_NONBLOCK) == 0);
	pid_t child = fork();
	while (read(pipe_end, &(char){ 0 }, 1) < 0) {
		if (!child) {
			spin_for(0.001);
			continue;
		}
		if (ptrace(PTRACE_SEIZE, child, 0, 0) < 0) /* it may just have exited */
			_exit(read(pipe_end, &(char){ 0 }, 1) < 0);
		ptrace(PTRACE_INTERRUPT, child, 0, 0);
		int status;
		if (waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status))
			break;
		ptrace(PTRACE_DETACH, child, 0, 0);
		sleep_for(0.001);
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	double seconds = arg_or(argc, argv, 1, 0);
	if (argc > 2) {
		spin_for(seconds);
		MUST(execvp(argv[2], argv + 2) == 0);
	}
	int gate[2];
	MUST(pipe(gate) == 0);
	pid_t debugger = fork();
	close(gate[debugger ? 0 : 1]);
	if (!debugger)
		debug(gate[0]);
	pthread_t threads[] = { start_thread("transfer", transfer, NULL),
				start_thread("time-out", time_out, NULL) };
	truth("pid", getpid());
	if (seconds > 0)
		sleep_for(seconds);
	else
		getchar();
	finished = true;
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	close(gate[1]);
	int status;
	MUST(waitpid(debugger, &status, 0) == debugger);
	truth("short_transfers", short_transfers);
	truth("interrupted", interrupted);
	truth("restarted", restarted);
	truth("debugger_refused", status != 0);
}
