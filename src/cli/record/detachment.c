#include "cli/record/detachment.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/containers.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "target/interruptions.h"
#include "target/proc.h"

/* The recorder is out of the terminal's reach, and nobody knows its pid: signals are handed on. */
static int stand_in(pid_t recorder, int pipe)
{
	struct interruptions interruptions;
	struct error *error = interruptions_init(&interruptions, NULL);
	if (error)
		fail_with(0, error);
	struct pollfd fds[] = { { .fd = pipe, .events = POLLIN },
				{ .fd = interruptions.fd, .events = POLLIN } };
	while (poll(fds, COUNT_OF(fds), -1) < 0 || !fds[0].revents)
		for (int signal; (signal = interruptions_next(&interruptions, NULL));)
			kill(recorder, signal);
	int status;
	if (read(pipe, &status, sizeof status) == sizeof status)
		return status;
	say("the recorder was killed");
	return EXIT_RECORD_FAILED;
}

struct error *detachment_begin(struct detachment *detachment)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(errno, "cannot detach");
	AUTO_CLOSE int reader = ends[0], writer = ends[1];
	pid_t recorder = fork();
	if (recorder < 0)
		return error_errno(errno, "cannot detach");
	if (recorder > 0) {
		cleanup_close(&writer);
		_exit(final_status(stand_in(recorder, reader)));
	}
	detachment->caller = take_fd(&writer);
	return NULL;
}

static void replace_with_null(int fd)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	dup3(null, fd, O_CLOEXEC);
}

void detachment_withdraw(const struct detachment *detachment)
{
	if (detachment->caller < 0)
		return;
	setsid();
	replace_with_null(STDIN_FILENO);
	replace_with_null(STDOUT_FILENO);
	/* What came through an exec is the caller's. Our own descriptors would not have. */
	AUTO_ARRAY int *fds = proc_list("/proc/self/fd");
	array_each(fd, fds)
		if (*fd > STDERR_FILENO && fcntl(*fd, F_GETFD) == 0)
			close(*fd);
}

void detachment_release(struct detachment *detachment, int status)
{
	if (detachment->caller < 0)
		return;
	replace_with_null(STDERR_FILENO);
	(void)!write(detachment->caller, &status, sizeof status);
	cleanup_close(&detachment->caller);
	detachment->is_released = true;
}
