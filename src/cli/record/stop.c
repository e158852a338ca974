#include <argp.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "cli/choices.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/read/reading.h"
#include "cli/record/summary.h"
#include "recording/block.h"
#include "recording/output_file.h"
#include "target/interruptions.h"

#define PATIENCE_NS (5 * NS_PER_S)

struct request {
	const char *path;
	bool quiet;
};

static const struct argp_option options[] = {
	{ "quiet", 'q', NULL, 0, "Print no summary", 0 },
	{ 0 },
};

static const char help[] =
	"End a recording that is in progress, and return once the file is complete. What was being "
	"recorded runs on. FILE is " DEFAULT_RECORDING " by default.\v"
	"Examples:\n"
	"  sudo dwell record --detach -o web.rec -- nginx\n"
	"  sudo dwell stop web.rec\n\n"
	"The exit status is 0 if the file is complete, even if it was so before.";

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	if (key == 'q')
		request->quiet = true;
	else if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	else if (state->arg_num)
		fail_usage("'%s' is one file too many: give one recording", value);
	else
		request->path = value;
	return 0;
}

/* As output_file_holder(). A recorder that drops old data puts a new file under the name. */
static struct error *find_recorder(const char *path, pid_t *pid)
{
	for (;;) {
		AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
		struct stat status;
		if (fd < 0)
			return error_errno(errno, "cannot open %s", path);
		TRY(check_file_header(fd,
				      path)); /* another program's lock is none of our business */
		*pid = output_file_holder(fd);
		if (*pid || fstat(fd, &status) < 0 || status.st_nlink)
			return NULL;
	}
}

static struct error *ask_to_stop(const char *path, pid_t pid)
{
	if (pid < 0)
		return error_new("%s is being recorded from another pid namespace or machine\n"
				 "Run 'dwell stop' there.",
				 path);
	/* If it holds the lock after the pidfd was made, the pidfd is for it and no successor. */
	AUTO_CLOSE int recorder = pidfd_open(pid, 0);
	int errnum = errno;
	pid_t holder = 0;
	TRY(find_recorder(path, &holder));
	if (holder != pid)
		return NULL;
	if (recorder < 0)
		return error_errno(errnum, "cannot reach the recorder of %s", path);
	if (pidfd_send_signal(recorder, STOP_SIGNAL, NULL, 0) < 0 && errno == EPERM)
		return error_new("another user is recording %s\nRun 'dwell stop' with sudo.", path);
	pidfd_send_signal(recorder, SIGCONT, NULL, 0);
	return NULL;
}

static struct error *await_release(const char *path, pid_t pid)
{
	uint64_t remark_ns = monotonic_ns() + PATIENCE_NS;
	for (pid_t holder = pid; holder == pid;) {
		poll(NULL, 0, 10);
		TRY(find_recorder(path, &holder));
		if (monotonic_ns() > remark_ns) {
			say("Waiting for the recorder (%d) to finish.", pid);
			remark_ns = UINT64_MAX;
		}
	}
	return NULL;
}

static struct error *check_complete(const char *path)
{
	AUTO(recording_cleanup) struct recording *recording = NULL;
	TRY(recording_open_tail(path, NS_PER_S, &recording));
	if (recording->complete)
		return NULL;
	return error_new("%s is incomplete: its recorder was killed, or could not write\n"
			 "What it holds can still be read.",
			 path);
}

static struct error *stop(const struct request *request)
{
	pid_t pid = 0;
	TRY(find_recorder(request->path, &pid));
	if (pid) {
		TRY(ask_to_stop(request->path, pid));
		TRY(await_release(request->path, pid));
	}
	TRY(check_complete(request->path));
	if (request->quiet)
		return NULL;
	if (!pid)
		say("The recording had ended already.");
	return print_summary(request->path, NULL, stderr);
}

int stop_main(int argc, char **argv)
{
	struct request request = { .path = DEFAULT_RECORDING };
	const struct argp argp = { options, parse_option, "[FILE]", help, NULL, NULL, NULL };
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&argp, argc, argv, 0, NULL, &request);
	struct error *error = stop(&request);
	return error ? fail_with(EXIT_FAILURE, error) : EXIT_SUCCESS;
}
